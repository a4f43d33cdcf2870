/** The statuses that callers are promised, written out here so that a change in the gateway's table shows. */
const statusOfCode: Record<string, number> = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  channel_quota: 403,
  not_found: 404,
  already_exists: 409,
  conflict: 409,
  undelivered_messages: 409,
  idempotency_conflict: 409,
  stale_receipt: 409,
  too_large: 413,
  rejected: 422,
  rate_limited: 429,
  storage_quota: 429,
  corrupted: 502,
};

interface Call {
  query?: object;
  json?: object;
  body?: Buffer | FormData;
  headers?: Record<string, string>;
}

export function path(parts: TemplateStringsArray, ...values: (string | number)[]) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Plain fetch, which also checks the form of every answer. */
export class HttpClient {
  constructor(
    private readonly url: string,
    public token?: string,
  ) {}

  async logIn(name: string, password: string) {
    this.token = (await this.call('POST', '/v1/sessions', [201], { json: { name, password } })).token;
    return this;
  }

  async fetch(method: string, path: string, statuses: number[], { query = {}, json, ...call }: Call = {}) {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const response = await fetch(`${this.url}${path}?${new URLSearchParams(given)}`, {
      method,
      headers: {
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...(json && { 'content-type': 'application/json' }),
        ...call.headers,
      },
      body: json ? JSON.stringify(json) : call.body,
    });
    if (!response.ok) throw await refusalOf(response);
    if (!statuses.includes(response.status)) throw new Error(`${method} ${path} answered ${response.status}`);
    return response;
  }

  async call(method: string, path: string, statuses: number[], call?: Call) {
    const response = await this.fetch(method, path, statuses, call);
    return response.status === 204 ? undefined : JSON.parse(await response.text());
  }

  /** Small pages, so that most lists have several. */
  async *list(path: string, query?: object) {
    for (let after; after !== null;) {
      const page = await this.call('GET', path, [200], { query: { ...query, after, limit: 2 } });
      yield* page.items;
      after = page.next;
    }
  }
}

async function refusalOf(response: Response) {
  const text = await response.text();
  const { code, detail, ...details } = JSON.parse(text);
  const retryAfterSeconds = Number(response.headers.get('retry-after'));
  const isSound =
    response.headers.get('content-type')?.startsWith('application/problem+json') &&
    statusOfCode[code] === response.status &&
    (response.status !== 429 || retryAfterSeconds >= 1);
  if (!isSound) return new Error(`Not a sound refusal: ${response.status} ${text}`);
  return Object.assign(new Error(detail), { code, details, retryAfterSeconds });
}
