import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { loopback } from '../../cli/launcher/ports.js';

/** The way to one port on loopback, which can be broken. */
export class Wire {
  private readonly sockets = new Set<Socket>();
  /** Set during a black hole: whatever would have crossed the wire, in order. */
  private delayed: (() => void)[] | undefined;

  constructor(private readonly port: number) {}

  /** Resets every connection, at both ends. New ones can be made at once. */
  cut(): void {
    for (const socket of this.sockets) {
      if (socket.connecting || socket.writableEnded) socket.destroy();
      else socket.resetAndDestroy();
    }
  }

  /** Lets nothing through, not even the news that one end has closed. */
  blackHole(): void {
    this.delayed ??= [];
  }

  /** As with TCP's retransmissions, what was sent meanwhile arrives late, even if its sender has given up. */
  restore(): void {
    const delayed = this.delayed ?? [];
    this.delayed = undefined;
    for (const cross of delayed) cross();
  }

  carry(client: Socket, onRefused: () => void): void {
    this.cross(() => {
      if (client.destroyed) return;
      const server = connect({ host: loopback, port: this.port, noDelay: true });
      server.once('error', onRefused).once('connect', () => {
        server.off('error', onRefused);
        this.forward(client, server);
        this.forward(server, client);
      });
    });
  }

  private forward(from: Socket, to: Socket): void {
    const close = (): void => {
      this.sockets.delete(from);
      this.cross(() => to.destroySoon());
    };
    this.sockets.add(from);
    from.on('error', () => undefined); // `close` follows.
    // No back-pressure is needed: every protocol that passes here has a window of its own.
    from.on('data', (chunk) => this.cross(() => to.writable && to.write(chunk)));
    if (from.destroyed) close();
    else from.on('close', close);
  }

  private cross(action: () => void): void {
    if (this.delayed) this.delayed.push(action);
    else action();
  }
}

/**
 * Listens on loopback until this process ends, and gives each connection to the next wire in turn. Like a plain
 * balancer it passes over a server that refuses, but makes no health checks. Resolves to its port.
 */
export async function startProxy(wires: Wire[]): Promise<number> {
  let turn = 0;
  const offer = (client: Socket, [wire, ...others]: Wire[]): void => {
    if (wire) wire.carry(client, () => offer(client, others));
    else client.destroy();
  };
  const server = createServer({ noDelay: true }, (client) => {
    const first = turn++ % wires.length;
    client.on('error', () => undefined);
    offer(client, [...wires.slice(first), ...wires.slice(0, first)]);
  });
  await once(server.listen(0, loopback).unref(), 'listening');
  return (server.address() as { port: number }).port;
}
