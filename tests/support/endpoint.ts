import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';
import { portChooser } from '../../cli/launcher/ports.js';
import { eventually } from './waiting.js';

export interface Call {
  headers: Record<string, string> & IncomingHttpHeaders;
  body: Buffer;
  at: number;
  request: IncomingMessage;
  response: ServerResponse;
}

type Handler = (call: Call, index: number) => unknown;

export function answer({ response }: Call, status: number, headers = {}, body: string | Buffer = '') {
  response.writeHead(status, headers).end(body);
}

/** A server on loopback that keeps what it is sent, and answers 204 unless told otherwise. */
export class Endpoint {
  readonly calls: Call[] = [];
  url = '';
  private readonly server;
  private port = 0;

  constructor(
    public handle: Handler = (call) => answer(call, 204),
    private readonly tls?: ServerOptions,
  ) {
    const listener = (request: IncomingMessage, response: ServerResponse) =>
      buffer(request).then(
        (body) => {
          const call = {
            headers: request.headers as Call['headers'],
            body,
            at: Date.now(),
            request,
            response,
          };
          this.handle(call, this.calls.push(call) - 1);
        },
        () => response.destroy(),
      );
    this.server = tls ? createTlsServer(tls, listener) : createServer(listener);
  }

  get texts() {
    return this.calls.map(({ body }) => body.toString());
  }

  /** After a stop, it comes back at the same address. */
  async start(port = this.port) {
    await once(this.server.listen(port, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;
    this.url = `${this.tls ? 'https' : 'http'}://127.0.0.1:${this.port}/hook`;
    return this;
  }

  async stop() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  /** Waits for the call with this number, counted from 1. */
  call(number: number, timeoutMs?: number) {
    return eventually(() => {
      if (this.calls.length < number) throw new Error(`Only ${this.calls.length} of ${number} calls came`);
      return this.calls[number - 1];
    }, timeoutMs);
  }
}

/** Returns a function that starts endpoints, which last as long as the test file. */
export function useEndpoints() {
  const endpoints: Endpoint[] = [];
  const choosePort = portChooser();
  afterAll(() => Promise.all(endpoints.map((endpoint) => endpoint.stop())));
  return async (handle?: Handler, tls?: ServerOptions) => {
    const endpoint = new Endpoint(handle, tls);
    endpoints.push(endpoint);
    return endpoint.start(await choosePort());
  };
}
