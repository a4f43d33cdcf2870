import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import { createServer as createSecureServer, Server as SecureServer } from 'node:https';
import { type AddressInfo, Server as TcpServer, type Socket } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { type WebSocket, WebSocketServer } from 'ws';
import { invalid, messageOf, unavailable } from '../../sdk/protocol/errors.js';
import { KiB, limits } from '../../sdk/protocol/limits.js';
import { Bell, ignore, pause } from '../../sdk/protocol/waiting.js';
import { type Log, publicError } from '../log.js';
import type { ListenerContext } from '../tls.js';
import { NativeMessages } from './native-messages.js';
import { problemDocument, problemType, refuseConnection } from './problem.js';

const maxHeaderSize = 64 * KiB;
/** A plain balancer sends requests as soon as the port is open, so they wait this long for the gateway to start. */
const startMs = 10_000;
const probePaths = ['/healthz', '/readyz'];
/** How long a retiring gateway gives clients that have lately used a connection to use it once more. */
const farewellMs = 1000;
const latelyMs = 10_000;

/** Checks a request for a WebSocket, and returns what to do with the socket once it is open. */
export type SocketDoor = (
  request: IncomingMessage,
) => Promise<(socket: WebSocket, transport: Socket) => void>;

/** The gateway's one port: HTTP requests, and WebSockets at the paths that have a door. */
export class Listener {
  readonly messages = new NativeMessages();
  private readonly server: Server;
  private readonly sockets = new WebSocketServer({ noServer: true, maxPayload: limits.frameBytes });
  private readonly latestResponses = new WeakMap<Socket, ServerResponse>();
  private answering = 0;
  private answeredAt = -Infinity;
  private starting: Bell | undefined = new Bell();
  private doors: Record<string, SocketDoor> = {};
  private application: RequestListener = (_request, response) => {
    response.writeHead(503, { 'content-type': problemType, 'retry-after': '1' });
    response.end(JSON.stringify(problemDocument(unavailable('The gateway is starting'))));
  };

  constructor(
    private readonly log: Log,
    private tls?: ListenerContext,
  ) {
    // No limit on a request's whole time, as an attachment may take hours; a silent connection is still closed.
    const options = {
      ...this.messages.classes,
      maxHeaderSize,
      requestTimeout: 0,
      headersTimeout: 30_000,
      keepAliveTimeout: 75_000,
    };
    // A certificate is asked for, but whether one is needed, and this one will do, is for the Authenticator to say.
    const handshake = { requestCert: Boolean(tls?.ca), rejectUnauthorized: false, handshakeTimeout: 30_000 };
    this.server = tls ? createSecureServer({ ...options, ...tls, ...handshake }) : createServer(options);
    this.server.prependListener('tlsClientError', (_error, transport: Socket) => transport.destroy());
    this.server.on('request', (request, response) => {
      if (!this.server.listening) response.setHeader('connection', 'close');
      this.latestResponses.set(request.socket, response);
      this.answering++;
      response.once('close', () => {
        this.answering--;
        this.answeredAt = performance.now();
      });
      const answer = (): void => this.application(request, response);
      if (this.starting && !probePaths.includes(request.url ?? ''))
        void this.starting.next(startMs).then(answer);
      else answer();
    });
    this.server.setTimeout(120_000);
    this.server.on('clientError', (error, transport) => this.refuseUnparsed(error, transport as Socket));
    this.server.on(
      'upgrade',
      (request, transport: Socket, head) => void this.upgrade(request, transport, head),
    );
  }

  /** Returns the port. Until `serve` is called, requests wait for a while, and are then answered 503. */
  async open(host: string, port: number): Promise<number> {
    try {
      await once(this.server.listen({ host, port, backlog: 4096 }), 'listening');
    } catch (cause) {
      throw new Error(`Cannot listen on QUAYSIDE_HOST and QUAYSIDE_PORT: ${messageOf(cause)}`, { cause });
    }
    return (this.server.address() as AddressInfo).port;
  }

  get context(): ListenerContext | undefined {
    return this.tls;
  }

  /** New connections get the new certificate, and open ones go on. */
  renew(tls: ListenerContext): void {
    if (!(this.server instanceof SecureServer) || isDeepStrictEqual(tls, this.tls)) return;
    this.server.setSecureContext(tls);
    this.tls = tls;
    this.log.info('The TLS certificate was reloaded');
  }

  serve(application: RequestListener, doors: Record<string, SocketDoor>): void {
    this.application = application;
    this.doors = doors;
    this.starting?.ring();
    this.starting = undefined;
  }

  /**
   * Takes no new connections, and ends the open ones with their next answer. To close one that is idle, as `drain`
   * does, would fail a request that is just being written to it.
   */
  async retire(): Promise<void> {
    TcpServer.prototype.close.call(this.server);
    if (this.answering > 0 || performance.now() - this.answeredAt < latelyMs) await pause(farewellMs);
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
    this.starting?.ring();
    for (const socket of this.sockets.clients) socket.terminate();
  }

  private async upgrade(request: IncomingMessage, transport: Socket, head: Buffer): Promise<void> {
    transport.on('error', ignore);
    // A client that pipelines must get its earlier answers first.
    const earlier = this.latestResponses.get(transport);
    if (earlier && !earlier.closed) await new Promise((resolve) => earlier.once('close', resolve));
    if (transport.destroyed) return;
    if (this.starting) {
      refuseConnection(transport, unavailable('The gateway is starting'));
      return;
    }

    const door = this.doors[request.url ?? ''];
    if (typeof door !== 'function' || request.headers.upgrade?.toLowerCase() !== 'websocket') {
      this.replayWithoutUpgrade(request, transport, head);
      return;
    }
    try {
      const enter = await door(request);
      this.sockets.handleUpgrade(request, transport, head, (socket) => enter(socket, transport));
    } catch (error) {
      refuseConnection(transport, publicError(error, this.log));
    }
  }

  private refuseUnparsed(
    { code, reason }: NodeJS.ErrnoException & { reason?: string },
    transport: Socket,
  ): void {
    const response = this.latestResponses.get(transport);
    if (!transport.writable || (response?.headersSent && !response.writableFinished)) {
      transport.destroy();
    } else if (code === 'HPE_HEADER_OVERFLOW') {
      const error = invalid(
        'headers',
        `must not be larger than ${maxHeaderSize} bytes together`,
        'too_large',
      );
      refuseConnection(transport, error, 431);
    } else if (code === 'ERR_HTTP_REQUEST_TIMEOUT') {
      refuseConnection(transport, invalid('headers', 'took too long to arrive'), 408);
    } else {
      refuseConnection(transport, invalid('request', `is not valid HTTP: ${reason ?? 'it broke off'}`));
    }
  }

  /** Java's default client offers `Upgrade: h2c`, and Node then stops parsing; so the request is parsed anew. */
  private replayWithoutUpgrade(request: IncomingMessage, transport: Socket, head: Buffer): void {
    const lines = [`${request.method ?? ''} ${request.url ?? ''} HTTP/${request.httpVersion}`];
    request.rawHeaders.forEach((name, index, all) => {
      if (index % 2 === 0 && name.toLowerCase() !== 'upgrade') lines.push(`${name}: ${all[index + 1] ?? ''}`);
    });
    transport.unshift(Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), head]));
    this.server.emit(this.tls ? 'secureConnection' : 'connection', transport.off('error', ignore));
  }
}
