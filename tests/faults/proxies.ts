import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { startProxy, Wire } from '../../bench/chaos/proxy.js';

/** The same address, but by way of a wire that can be cut. */
export async function wired(url: string) {
  const through = new URL(url);
  const wire = new Wire(Number(through.port));
  through.port = String(await startProxy([wire]));
  return { wire, url: through.href.replace(/\/$/, '') };
}

/** A way to PostgreSQL on which `sever` silences the connections that have said LISTEN, and returns their number. */
export async function withQuietListen(databaseUrl: string) {
  const listening = new Set<() => void>();
  const url = await proxied(databaseUrl, (client, server) => {
    const silence = () => [client.unpipe(server), server.unpipe(client)];
    client.on('data', (bytes) => bytes.includes('LISTEN') && listening.add(silence));
    client.pipe(server).pipe(client);
  });
  return { url, sever: () => [...listening].map((silence) => silence()).length };
}

/** A way to RabbitMQ on which a consumer is never told that it has been cancelled. */
export async function withoutCancels(amqpUrl: string) {
  const basicCancel = 60 * 65_536 + 30;
  const swallowed = { count: 0 };
  const url = await proxied(amqpUrl, (client, server) => {
    let bytes = Buffer.alloc(0);
    client.pipe(server).on('data', (chunk) => {
      bytes = Buffer.concat([bytes, chunk]);
      while (bytes.length >= 8 && bytes.length >= 8 + bytes.readUInt32BE(3)) {
        const frame = bytes.subarray(0, 8 + bytes.readUInt32BE(3));
        bytes = bytes.subarray(frame.length);
        if (frame[0] === 1 && frame.readUInt32BE(7) === basicCancel) swallowed.count++;
        else client.write(frame);
      }
    });
  });
  return { url, swallowed };
}

async function proxied(target: string, join: (client: Socket, server: Socket) => void) {
  const url = new URL(target);
  const port = Number(url.port);
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port, host: url.hostname, noDelay: true });
    for (const end of [client, server]) {
      end.on('error', () => undefined).on('close', () => [client.destroy(), server.destroy()]);
    }
    join(client, server);
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  url.port = String((proxy.address() as AddressInfo).port);
  return url.href;
}
