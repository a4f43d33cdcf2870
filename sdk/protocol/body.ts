import { types } from 'node:util';
import { invalid, messageOf } from './errors.js';
import { checkBodySize } from './header.js';

/** A string is sent as UTF-8 text, bytes as they are, and anything else as JSON. */
export function encodeBody(body: unknown): {
  content: string | Uint8Array;
  size: number;
  contentType: string;
} {
  const bytes = bytesOf(body);
  if (bytes)
    return { content: bytes, size: checkedSize(bytes.length), contentType: 'application/octet-stream' };
  if (typeof body === 'string' && !body.isWellFormed())
    throw invalid('body', 'has a lone surrogate, which UTF-8 cannot carry');
  const content = typeof body === 'string' ? body : toJson(body);
  const contentType = typeof body === 'string' ? 'text/plain; charset=utf-8' : 'application/json';
  return { content, size: checkedSize(Buffer.byteLength(content)), contentType };
}

function bytesOf(body: unknown): Uint8Array | undefined {
  if (Buffer.isBuffer(body)) return body;
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
  return types.isAnyArrayBuffer(body) ? new Uint8Array(body) : undefined;
}

function toJson(body: unknown): string {
  // These would all become `{}`, and their contents be lost without a word.
  const isOpaque = body instanceof Blob || types.isPromise(body) || types.isMap(body) || types.isSet(body);
  const json = isOpaque || Symbol.asyncIterator in Object(body) ? undefined : stringify(body);
  if (json === undefined) throw invalid('body', 'must be a string, bytes or a JSON value');
  return json;
}

function stringify(body: unknown): string | undefined {
  try {
    return JSON.stringify(body);
  } catch (error) {
    throw invalid('body', `cannot be written as JSON: ${messageOf(error)}`);
  }
}

function checkedSize(size: number): number {
  checkBodySize(size);
  return size;
}
