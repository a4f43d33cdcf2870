import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Answer {
  /** 0 if there was none. */
  status: number;
  body: unknown;
}

export function isWorthRepeating({ status }: Answer): boolean {
  return status === 0 || status === 429 || status >= 500;
}

/** Plain HTTP on a connection of its own, as a member without the SDK would use it. */
export class HttpClient {
  private readonly agent = new Agent({ keepAlive: true });

  constructor(
    private readonly url: string,
    private readonly token: string,
    private readonly timeoutMs?: number,
  ) {}

  async call(
    method: string,
    path: string,
    content?: object,
    more: Record<string, string> = {},
  ): Promise<Answer> {
    const isRaw = Buffer.isBuffer(content);
    const headers = {
      authorization: `Bearer ${this.token}`,
      'content-type': isRaw ? 'application/octet-stream' : 'application/json',
      ...more,
    };
    const signal = this.timeoutMs === undefined ? undefined : AbortSignal.timeout(this.timeoutMs);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request(this.url + path, { method, headers, signal, agent: this.agent }, resolve)
          .on('error', reject)
          .end(isRaw ? content : JSON.stringify(content));
      });
      const body = await text(response);
      return { status: response.statusCode ?? 0, body: body === '' ? undefined : JSON.parse(body) };
    } catch (error) {
      return { status: 0, body: String(error) };
    }
  }
}
