import type { Outgoing } from '../../outgoing.js';
import { invalid } from '../../protocol/errors.js';
import { checkBodySize } from '../../protocol/header.js';
import { limits } from '../../protocol/limits.js';

/** A row of the outbox as a relay reads it. An oversized one has no body and no description. */
export interface Row {
  id: string;
  number: number;
  /** Only if the row is to be sent with an idempotency key. */
  token: string | null;
  body: string | null;
  hex: string | null;
  /** The described columns as a JSON array, unless all are null. Equal ones need to be checked only once. */
  description: string | null;
}

export const described =
  'content_type, type, correlation_id, ordering_key, idempotency_key, headers, options';
const fieldNames = ['contentType', 'type', 'correlationId', 'orderingKey', 'idempotencyKey', 'headers'];
const optionNames = [
  'expiresInSeconds',
  'priority',
  'deliverAt',
  'signature',
  'encrypt',
  'sign',
  'request',
  'reply',
  'traceparent',
  'tracestate',
];

export function bodyOf({ body, hex }: Row): Buffer {
  if (body === null && hex === null)
    throw invalid('row', `is too large: its body may have ${limits.bodyBytes} bytes`, 'too_large');
  const bytes = body === null ? Buffer.from(hex ?? '', 'hex') : Buffer.from(body);
  checkBodySize(bytes.length);
  return bytes;
}

/** The options of the send that a row stands for. Their values are checked as those of any send are. */
export function optionsOf({ description, token, body }: Row): Outgoing & { contentType: string } {
  const values = JSON.parse(description ?? '[]') as unknown[];
  const fields = Object.fromEntries(
    fieldNames.map((name, index) => [name, values[index] ?? undefined]),
  ) as Outgoing;
  return {
    ...checkOptions(values[fieldNames.length] ?? {}),
    ...fields,
    contentType:
      fields.contentType ?? (body === null ? 'application/octet-stream' : 'text/plain; charset=utf-8'),
    // A row never changes, so its token can also stand for its body, which encryption makes different each time.
    ...(token !== null &&
      fields.idempotencyKey === undefined && { idempotencyKey: `outbox ${token}`, fingerprint: token }),
  };
}

function checkOptions(options: unknown): Outgoing {
  if (typeof options !== 'object' || Array.isArray(options)) throw invalid('options', 'must be an object');
  const given = Object.entries(options as object).filter(([, value]) => value !== null);
  for (const [name, value] of given) {
    if (!optionNames.includes(name))
      throw invalid('options', `has ${JSON.stringify(name)}, which is none of ${optionNames.join(', ')}`);
    if (['encrypt', 'sign'].includes(name) && typeof value !== 'boolean')
      throw invalid(`options.${name}`, 'must be true or false');
    if (name === 'request' && 'address' in Object(value))
      throw invalid('options.request', 'cannot have an address, since no caller waits');
  }
  return Object.fromEntries(given);
}
