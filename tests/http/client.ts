import { once } from 'node:events';
import { type IncomingMessage, type OutgoingHttpHeaders, request } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect } from '@jest/globals';

export interface CallOptions {
  json?: unknown;
  body?: string | Buffer;
  headers?: OutgoingHttpHeaders;
}

export type Answer = Awaited<ReturnType<HttpClient['call']>>;

/** Unlike fetch, this sends paths and headers exactly as they are given. */
export class HttpClient {
  constructor(
    readonly url: string,
    readonly authorization?: string,
  ) {}

  async call(method: string, path: string, { json, body, headers }: CallOptions = {}) {
    const bytes = Buffer.from(body ?? JSON.stringify(json) ?? '');
    const outgoing = request(this.url, {
      method,
      path,
      headers: {
        ...(this.authorization && { authorization: this.authorization }),
        ...(!headers?.['transfer-encoding'] && { 'content-length': bytes.length }),
        ...headers,
      },
    });
    const [response] = (await once(outgoing.end(bytes), 'response')) as [IncomingMessage];
    return answerOf(response.statusCode!, response.headers, await buffer(response));
  }

  async as(name: string, password: string) {
    const { status, json } = await this.call('POST', '/v1/sessions', { json: { name, password } });
    expect(status).toBe(201);
    return new HttpClient(this.url, `Bearer ${json.token}`);
  }

  /** The start of a request, for a test that writes the bytes itself. */
  head(method: string, path: string, ...lines: string[]) {
    const authorization = this.authorization ? [`Authorization: ${this.authorization}`] : [];
    return [`${method} ${path} HTTP/1.1`, 'Host: gateway', ...authorization, ...lines, '', ''].join('\r\n');
  }

  async openRaw() {
    const socket = connect(Number(new URL(this.url).port), '127.0.0.1').setNoDelay();
    await once(socket, 'connect');
    const chunks = socket[Symbol.asyncIterator]();
    let unread = Buffer.alloc(0);
    const readUntil = async (isEnough: () => boolean) => {
      while (!isEnough()) {
        const { done, value } = await chunks.next();
        if (done) throw new Error(`The gateway hung up after ${JSON.stringify(unread.toString())}`);
        unread = Buffer.concat([unread, value]);
      }
    };
    const nextAnswer = async () => {
      await readUntil(() => unread.includes('\r\n\r\n'));
      const start = unread.indexOf('\r\n\r\n') + 4;
      const [statusLine, ...lines] = unread.toString('latin1', 0, start - 4).split('\r\n');
      const headers = Object.fromEntries(lines.map((line) => line.toLowerCase().split(': ')));
      const end = start + Number(headers['content-length'] ?? 0);
      await readUntil(() => unread.length >= end);
      const body = unread.subarray(start, end);
      unread = unread.subarray(end);
      return answerOf(Number(statusLine.split(' ')[1]), headers, body);
    };
    return { socket, nextAnswer };
  }

  /** Writes bytes on a connection of their own, and returns the first answer. */
  async raw(bytes: string | Buffer) {
    const { socket, nextAnswer } = await this.openRaw();
    socket.write(bytes);
    return nextAnswer().finally(() => socket.destroy());
  }
}

function answerOf(status: number, headers: IncomingMessage['headers'], bytes: Buffer) {
  const isJson = /^application\/(problem\+)?json/.test(headers['content-type'] ?? '');
  return { status, headers, bytes, json: isJson ? JSON.parse(bytes.toString()) : undefined };
}

export function basic(name: string, password: string) {
  return `Basic ${Buffer.from(`${name}:${password}`).toString('base64')}`;
}

/** `cause` is matched against the detail, which starts with the field. */
export function expectProblem(answer: Answer, status: number, cause: string | RegExp) {
  const detail = typeof cause === 'string' ? expect.stringContaining(cause) : expect.stringMatching(cause);
  expect({ status: answer.status, type: answer.headers['content-type'], problem: answer.json }).toMatchObject(
    {
      status,
      type: expect.stringMatching(/^application\/problem\+json/),
      problem: { status, code: expect.any(String), detail },
    },
  );
}

export const formType = 'multipart/form-data; boundary=edge';

export function part(disposition: string, content: string | Buffer, ...lines: string[]) {
  const head = ['--edge', `Content-Disposition: form-data; ${disposition}`, ...lines, '', ''].join('\r\n');
  return Buffer.concat([Buffer.from(head), Buffer.from(content), Buffer.from('\r\n')]);
}

export function form(...parts: (string | Buffer)[]) {
  return Buffer.concat([...parts, '--edge--\r\n'].map((piece) => Buffer.from(piece)));
}
