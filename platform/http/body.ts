import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { invalid, messageOf } from '../../sdk/protocol/errors.js';
import { checkBodySize } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The chunks of a request or a part of one. Leaving the loop early keeps the connection, so it can be answered. */
export async function* chunksOf(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>;
  } catch (error) {
    throw invalid('body', `could not be read: ${messageOf(error)}`);
  }
}

export async function readBytes(stream: Readable, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(stream)) {
    checkBodySize((size += chunk.length), limit);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** Refuses, before anything is read, a body that is announced as too large or that would need unpacking. */
export function checkAnnouncedBody(request: IncomingMessage, limit: number): number {
  const size = Number(request.headers['content-length'] ?? 0);
  checkBodySize(size, limit);
  checkUnencoded(request);
  return size;
}

export function checkUnencoded({ headers }: IncomingMessage): void {
  if ((headers['content-encoding'] ?? 'identity').toLowerCase() !== 'identity') {
    throw invalid('Content-Encoding', 'is not supported: send the body as it is to arrive');
  }
}

export function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  checkAnnouncedBody(request, limit);
  return readBytes(request, limit);
}

/** Ignores the Content-Type, because `curl -d` labels JSON as a form. No body counts as an empty object. */
export async function readJson(request: IncomingMessage, limit = limits.jsonRequestBytes): Promise<unknown> {
  return parseJsonBody(decodeUtf8('body', await readBody(request, limit)));
}

export function parseJsonBody(text: string): unknown {
  try {
    return text.trim() === '' ? {} : JSON.parse(text);
  } catch (error) {
    // The parser quotes the text, which may hold a password.
    throw invalid('body', `is not JSON${/ at position \d+/.exec(messageOf(error))?.[0] ?? ''}`);
  }
}

/** Header bytes are read as Latin-1; clients that do not percent-encode send UTF-8. */
export function decodeHeader(field: string, value: string): string {
  return decodeUtf8(field, Buffer.from(value, 'latin1'));
}

export function percentDecode(field: string, text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid(field, 'must be percent-encoded UTF-8; write % as %25');
  }
}

export function decodeUtf8(field: string, bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw invalid(field, 'must be encoded as UTF-8');
  }
}
