import { isUtf8 } from 'node:buffer';
import type { JsonBody } from '../sdk/protocol/api/messages.js';

/** A body as JSON carries it: text if it is UTF-8, with any byte order mark kept, and otherwise base64. */
export function jsonBody(bytes: Buffer, base64 = false): JsonBody {
  return base64 || !isUtf8(bytes) ? { bodyBase64: bytes.toString('base64') } : { body: bytes.toString() };
}
