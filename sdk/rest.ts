import type { SecureContextOptions } from 'node:tls';
import { invalid, type Problem, QuaysideError, unavailable } from './protocol/errors.js';
import { backOffMs, pause } from './protocol/waiting.js';

export interface CallOptions {
  signal?: AbortSignal;
}

/** Contents of files, not their paths. `ca` takes the place of the public authorities. */
export type TlsOptions = Pick<SecureContextOptions, 'ca' | 'cert' | 'key' | 'pfx' | 'passphrase'>;

type Fetch = (url: URL, request: RequestInit) => Promise<Response>;

export interface RestCall extends CallOptions {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  json?: object;
  upload?: { contentType: string; bytes: () => AsyncIterable<Uint8Array>; isRepeatable: boolean };
  /** For transfers and long polls, which may take any time. */
  isSlow?: boolean;
}

const answerMs = 30_000;
let library: Promise<typeof import('undici')> | undefined;

/** Builds a path with each inserted value escaped. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map((value) => encodeURIComponent(String(value).toWellFormed())));
}

/** The gateways' addresses, and HTTP calls to whichever of them answers. */
export class Rest {
  private readonly urls: URL[];
  private current = 0;
  private fetchWithTls: Promise<Fetch> | undefined;

  constructor(
    urls: string | string[],
    readonly tls?: TlsOptions,
  ) {
    this.urls = [urls].flat().map((url) => {
      if (!URL.canParse(url) || !/^https?:/i.test(url))
        throw new QuaysideError('invalid_request', 'url must be an http(s):// URL');
      return new URL(url.endsWith('/') ? url : `${url}/`);
    });
    if (this.urls.length === 0) throw new QuaysideError('invalid_request', 'url must not be an empty list');
  }

  /** `fetch`, with this client's authority and certificate. */
  readonly send: Fetch = async (url, request) =>
    (this.tls ? await (this.fetchWithTls ??= fetchUsing(this.tls)) : fetch)(url, request);

  /** Makes the next address the first to be tried. */
  moveOn(): void {
    this.current = (this.current + 1) % this.urls.length;
  }

  /** Tries each address once, going on to the next after a fault that `mayMoveOn` accepts. */
  async atAnyAddress<Result>(
    path: string,
    attempt: (url: URL) => Promise<Result>,
    mayMoveOn: (error: QuaysideError) => boolean = () => true,
  ): Promise<Result> {
    const start = this.current;
    for (let tried = 0; ;) {
      try {
        return await attempt(new URL(`.${path}`, this.urls[(start + tried) % this.urls.length]));
      } catch (error) {
        if (!(error instanceof QuaysideError) || error.code !== 'unavailable') throw error;
        this.current = (start + ++tried) % this.urls.length;
        if (tried === this.urls.length || !mayMoveOn(error)) throw error;
      }
    }
  }

  /** Repeats a call for up to `patienceMs` while that is sure to do no harm. Throws unless the answer is a success. */
  async fetch(call: RestCall, token?: string, patienceMs = 0): Promise<Response> {
    // A URL resolves these away, so that ending the subscription of ".." would destroy the channel.
    if (/\/\.{0,2}(\/|$)/.test(call.path)) throw invalid('a name or id', 'must not be empty, "." or ".."');
    const deadline = performance.now() + patienceMs;
    const isHarmless = (error: QuaysideError): boolean => mayRepeat(call, error);
    for (let failures = 1; ; failures++) {
      try {
        return await this.atAnyAddress(
          call.path,
          (url) => fetchOnce(this.send, url, call, token),
          isHarmless,
        );
      } catch (error) {
        const isPassing = error instanceof QuaysideError && error.code === 'unavailable' && isHarmless(error);
        if (!isPassing || performance.now() > deadline) throw error;
        await pause(backOffMs(failures, 100, 2000), call.signal);
      }
    }
  }
}

export async function jsonOf<Result>(answer: Promise<Response>): Promise<Result> {
  const response = await answer;
  return (response.status === 204 ? undefined : await response.json()) as Result;
}

function mayRepeat({ method, path, upload }: RestCall, error: QuaysideError): boolean {
  if (upload) return upload.isRepeatable;
  const wasNeverSent = (error.cause as { code?: string } | undefined)?.code === 'ECONNREFUSED';
  return wasNeverSent || method === 'GET' || isLogin(path);
}

function isLogin(path: string): boolean {
  return path === '/v1/sessions' || path === '/v1/sessions/exchange';
}

/** Node's own `fetch` takes no TLS options. The library behind it is loaded only by a client that needs them. */
async function fetchUsing(tls: TlsOptions): Promise<Fetch> {
  const undici = await (library ??= import('undici'));
  const dispatcher = new undici.Agent({ connect: tls });
  const send = undici.fetch as unknown as (url: URL, request: object) => Promise<Response>;
  return (url, request) => send(url, { ...request, dispatcher });
}

async function fetchOnce(
  send: Fetch,
  url: URL,
  call: RestCall,
  token: string | undefined,
): Promise<Response> {
  for (const [name, value] of Object.entries(call.query ?? {})) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }
  const headers = new Headers({ 'content-type': call.upload?.contentType ?? 'application/json' });
  if (token !== undefined) headers.set('authorization', `Bearer ${token}`);
  const timeout = call.isSlow ? undefined : AbortSignal.timeout(isLogin(call.path) ? 6000 : answerMs);
  const signal = AbortSignal.any([call.signal, timeout].filter((given) => given !== undefined));
  const body = call.upload?.bytes() ?? (call.json && JSON.stringify(call.json));
  // Without `redirect` and `window`, fetch keeps a copy of a streamed body in memory.
  const request = {
    method: call.method,
    headers,
    body,
    signal,
    duplex: 'half',
    redirect: 'error',
    window: null,
  } as const;
  const response = await send(url, request).catch((error: unknown) => {
    call.signal?.throwIfAborted();
    // This also keeps the timeout alive: Node 20 collects one that only AbortSignal.any refers to.
    if (timeout?.aborted) throw unavailable(`${url.origin} did not answer in time`, error);
    const cause = (error as Error).cause ?? error;
    throw cause instanceof QuaysideError
      ? cause
      : unavailable(`Cannot reach ${url.origin}: ${(cause as Error).message}`, cause);
  });
  if (!response.ok) throw await errorOf(response);
  return response;
}

async function errorOf(response: Response): Promise<QuaysideError> {
  const problem = (await response.json().catch(() => null)) as (Problem & Record<string, unknown>) | null;
  if (typeof problem?.code !== 'string') {
    // A proxy has answered, not the gateway.
    const code = response.status >= 500 ? 'unavailable' : 'invalid_request';
    return new QuaysideError(code, `${new URL(response.url).origin} answered with status ${response.status}`);
  }
  for (const field of ['type', 'title', 'status']) Reflect.deleteProperty(problem, field);
  return QuaysideError.from(problem);
}
