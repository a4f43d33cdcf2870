import { hash } from 'node:crypto';
import { isIP } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Agent, type Dispatcher } from 'undici';
import { invalid, messageOf } from '../../sdk/protocol/errors.js';
import { ignore, unlessAborted } from '../../sdk/protocol/waiting.js';
import { mayConnect } from './addresses.js';
import { guardedConnector, refusalOf, type TlsOptions } from './connector.js';

export interface OutboundRequest {
  method: 'GET' | 'POST';
  url: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
  tls?: TlsOptions;
  /** For the whole exchange, from looking up the name to the answer's last byte. */
  timeoutMs: number;
  /** The most that the answer's body may have. */
  maxBytes: number;
  signal?: AbortSignal;
}

export interface AnswerHead {
  status: number;
  /** Names are in lower case. A header that came more than once is a list. */
  headers: Record<string, string | string[] | undefined>;
}

export interface OutboundAnswer extends AnswerHead {
  body: Buffer;
}

/** The first value of a header, or the empty string. */
export function headerOf(headers: AnswerHead['headers'], name: string): string {
  return [headers[name]].flat()[0]?.trim() ?? '';
}

/** Its message names the cause, and holds nothing of the request but the host. */
export class OutboundError extends Error {
  constructor(
    message: string,
    /** Present if only the answer's body failed. */
    readonly head?: AnswerHead,
  ) {
    super(message);
  }
}

/** The one way in which a gateway calls other systems. It follows no redirects, and uses no proxy. */
export class Outbound {
  /** Connections are shared only by requests with the same certificates. */
  private readonly agents = new LRUCache<string, Agent>({
    max: 1000,
    dispose: (agent) => void agent.close().catch(ignore),
  });

  constructor(private readonly listed: readonly string[]) {}

  /** Refuses, as bad input, a URL that could never be called. A name is judged only when it is dialled. */
  checkUrl(field: string, text: string): URL {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) throw invalid(field, 'must be an http:// or https:// URL');
    if (url.username || url.password) throw invalid(field, 'must not hold a user name or a password');
    const host = url.hostname.replace(/^\[|\]$/g, '');
    if (isIP(host) !== 0 && !mayConnect(host, this.listed)) {
      throw invalid(field, `cannot be called: ${refusalOf(host)}`);
    }
    return url;
  }

  /** Resolves with an answer of any status. Rejects with an `OutboundError`, or with the signal's reason. */
  async request(request: OutboundRequest): Promise<OutboundAnswer> {
    request.signal?.throwIfAborted();
    const ending = new AbortController();
    const end = (): void => ending.abort(new Error(`No complete answer within ${request.timeoutMs} ms`));
    const timer = setTimeout(end, request.timeoutMs);
    request.signal?.addEventListener('abort', end);
    let head: AnswerHead | undefined;
    try {
      // undici heeds its signal only once it is connected.
      const answer = await unlessAborted(this.send(request, ending.signal), ending.signal);
      head = { status: answer.statusCode, headers: answer.headers };
      return { ...head, body: await readUpTo(request.maxBytes, answer.body) };
    } catch (error) {
      request.signal?.throwIfAborted();
      throw new OutboundError(causeOf(error), head);
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', end);
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.agents.values()].map((agent) => agent.destroy()));
  }

  private send(request: OutboundRequest, signal: AbortSignal): Promise<Dispatcher.ResponseData> {
    const { origin, pathname, search } = new URL(request.url);
    return this.agentFor(request.tls).request({
      origin,
      path: pathname + search,
      method: request.method,
      headers: { 'user-agent': 'Quayside', ...request.headers },
      body: request.body,
      signal,
    });
  }

  private agentFor(tls: TlsOptions | undefined): Agent {
    const key = tls ? hash('sha256', JSON.stringify([tls.ca, tls.cert, tls.key])) : '';
    let agent = this.agents.get(key);
    if (!agent) {
      agent = new Agent({ connect: guardedConnector(this.listed, tls), headersTimeout: 0, bodyTimeout: 0 });
      this.agents.set(key, agent);
    }
    return agent;
  }
}

async function readUpTo(maxBytes: number, body: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`The answer is larger than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** When every address of a name fails, Node gives one error with no message of its own. */
function causeOf(error: unknown): string {
  const { errors = [error] } = error as { errors?: unknown[] };
  return errors.map(messageOf).join('; ').trim();
}
