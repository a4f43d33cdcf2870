import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  STATUS_CODES,
} from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { errorCodes } from '../../sdk/protocol/errors.js';
import { KiB, limits } from '../../sdk/protocol/limits.js';
import { ignore, pause } from '../../sdk/protocol/waiting.js';
import { type Log, publicError } from '../log.js';

/** Checks a request for a WebSocket, and returns what to do with the socket once it is open. */
export type SocketDoor = (
  request: IncomingMessage,
) => Promise<(socket: WebSocket, transport: Socket) => void>;

/** The gateway's one port: HTTP requests, and WebSockets at the paths that have a door. */
export class Listener {
  private readonly server: Server;
  private readonly sockets = new WebSocketServer({ noServer: true, maxPayload: limits.frameBytes });
  private answering = 0;
  private doors: Record<string, SocketDoor> = {};
  private application: RequestListener = (_request, response) => response.writeHead(503).end();

  constructor(private readonly log: Log) {
    // No limit on a request's whole time, as an attachment may take hours; a silent connection is still closed.
    const options = {
      maxHeaderSize: 64 * KiB,
      requestTimeout: 0,
      headersTimeout: 30_000,
      keepAliveTimeout: 75_000,
    };
    this.server = createServer(options, (request, response) => {
      if (!this.server.listening) response.setHeader('connection', 'close');
      this.answering++;
      response.once('close', () => this.answering--);
      this.application(request, response);
    });
    this.server.setTimeout(120_000);
    this.server.on(
      'upgrade',
      (request, transport: Socket, head) => void this.upgrade(request, transport, head),
    );
  }

  /** Returns the port. Requests are answered 503 until `serve` is called. */
  async open(host: string, port: number): Promise<number> {
    await once(this.server.listen({ host, port, backlog: 4096 }), 'listening');
    return (this.server.address() as AddressInfo).port;
  }

  serve(application: RequestListener, doors: Record<string, SocketDoor>): void {
    this.application = application;
    this.doors = doors;
  }

  /** Takes no new connections, and gives the requests that are under way some time to finish. */
  async drain(graceMs: number): Promise<void> {
    this.server.close();
    const deadline = performance.now() + graceMs;
    while (this.answering > 0 && performance.now() < deadline) await pause(20);
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
    for (const socket of this.sockets.clients) socket.terminate();
  }

  private async upgrade(request: IncomingMessage, transport: Socket, head: Buffer): Promise<void> {
    const door = this.doors[request.url ?? ''];
    if (typeof door !== 'function' || request.headers.upgrade?.toLowerCase() !== 'websocket') {
      this.replayWithoutUpgrade(request, transport, head);
      return;
    }
    transport.on('error', ignore);
    try {
      const enter = await door(request);
      this.sockets.handleUpgrade(request, transport, head, (socket) => enter(socket, transport));
    } catch (error) {
      const { status } = errorCodes[publicError(error, this.log).code];
      transport.end(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\nConnection: close\r\n\r\n`);
      transport.destroySoon();
    }
  }

  /** Java's default client offers `Upgrade: h2c`, and Node then stops parsing; so the request is parsed anew. */
  private replayWithoutUpgrade(request: IncomingMessage, transport: Socket, head: Buffer): void {
    const lines = [`${request.method ?? ''} ${request.url ?? ''} HTTP/${request.httpVersion}`];
    for (const [name, values = []] of Object.entries(request.headersDistinct)) {
      if (name !== 'upgrade') lines.push(...values.map((value) => `${name}: ${value}`));
    }
    transport.unshift(Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), head]));
    this.server.emit('connection', transport);
  }
}
