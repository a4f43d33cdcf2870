import type { Readable } from 'node:stream';
import { MIMEType } from 'node:util';
import type { Description, Envelope } from './protocol/api/messages.js';
import type { Verification } from './protocol/signature.js';
import type { CallOptions } from './rest.js';

export interface Body {
  /** Exactly the bytes that were sent. */
  body: Buffer;
  /** Decodes by the content type's charset, or else as UTF-8. Throws if the bytes are not in that encoding. */
  text(): string;
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- spares every caller a cast
  json<Value = unknown>(): Value;
}

/** If the message was encrypted, its body, content type and attachments are given as they were before that. */
export interface Opened extends Body {
  encrypted: boolean;
  /** What the SDK found of the signature; undefined if there is none. */
  verification: Verification | undefined;
  openAttachment(index: number, options?: CallOptions): Promise<Readable>;
  readAttachment(index: number, options?: CallOptions): Promise<Buffer>;
}

/** One that is fetched rather than received. If it is `undecryptable`, `body` is the ciphertext and reading it throws. */
export type StoredMessage<Stored extends Description> = Stored & Opened & { undecryptable?: string };

export interface Message extends Envelope, Opened {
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
