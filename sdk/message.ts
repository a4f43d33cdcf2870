import type { Readable } from 'node:stream';
import { MIMEType } from 'node:util';
import type { Envelope, JsonBody } from './protocol/api/messages.js';
import type { CallOptions } from './rest.js';

export interface Body {
  /** Exactly the bytes that were sent. */
  body: Buffer;
  /** Decodes by the content type's charset, or else as UTF-8. Throws if the bytes are not in that encoding. */
  text(): string;
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- spares every caller a cast
  json<Value = unknown>(): Value;
}

export interface Message extends Envelope, Body {
  openAttachment(index: number, options?: CallOptions): Promise<Readable>;
  readAttachment(index: number, options?: CallOptions): Promise<Buffer>;
  /** Settles the message now, rather than when the handler returns or the loop goes on. Durable on return. */
  acknowledge(): Promise<void>;
  /** Has the message come again after a pause, before any behind it, as throwing from a handler does. */
  retry(reason: string): void;
  /** Gives the message up. It becomes a dead letter, and its sender is told the reason. */
  reject(reason: string): Promise<void>;
}

export function text(this: { body: Buffer; contentType: string }): string {
  const charset = new MIMEType(this.contentType).params.get('charset') ?? 'utf-8';
  return new TextDecoder(charset, { fatal: true, ignoreBOM: /^utf-?8$/i.test(charset) }).decode(this.body);
}

export function json(this: Pick<Body, 'text'>): never {
  return JSON.parse(this.text().replace(/^\ufeff/, '')) as never;
}

/** Turns a message from the REST API into one with a body like a received one's. */
export function withBody<Description extends { contentType: string }>({
  body = '',
  bodyBase64,
  ...description
}: Description & JsonBody): Description & Body {
  const bytes = bodyBase64 === undefined ? Buffer.from(body) : Buffer.from(bodyBase64, 'base64');
  return { ...description, body: bytes, text, json } as unknown as Description & Body;
}
