import { invalid } from './errors.js';
import type { ReplyTerms, RequestTerms } from './exchange.js';
import { limits } from './limits.js';
import { isText, textRule } from './text.js';
import { checkTrace, type TraceFields } from './trace.js';

export interface AttachmentReference {
  /** What `POST /v1/attachments` answered. Only its uploader can attach it. */
  id: string;
  name: string;
  contentType: string;
  size: number;
  sha256: string;
}

/** What the gateway says about a message; no sender can set these. An extension's mark has the extension's name. */
export interface Marks {
  /**
   * It came from `channel`, where it has `id` unless an extension made it, and was first sent to `origin`.
   * The member `by` has enabled the extension that passed it on.
   */
  via?: { channel: string; id?: string; origin: string; extension: string; by: string; hops: number };
  /** Extensions changed its body or header. The body's digest (hex) and content type are those that it was sent with. */
  transformed?: { by: string[]; sha256: string; contentType: string };
  /** The member that sent it in an alliance's name. */
  actingMember?: string;
  /** The reader asked to have it again from the history, where it has this sequence. */
  replayOf?: number;
  /** It was cut down to the fields that the reader may have, and so has no signature and no attachments. */
  limited?: true;
  [extension: string]: unknown;
}

/** What a sender says about a message. */
export interface Header extends TraceFields {
  contentType: string;
  type?: string;
  correlationId?: string;
  orderingKey?: string;
  headers?: Record<string, string>;
  attachments?: AttachmentReference[];
  /** This long after it was sent, the message ends as `expired` wherever it is still waiting. */
  expiresInSeconds?: number;
  /** From 0 to 9; of the messages that wait, higher ones are published first. Needs the extension `scheduling`. */
  priority?: number;
  /** An RFC 3339 time before which the message is not published. Needs the extension `scheduling`. */
  deliverAt?: string;
  /** A JWS, which the extension `signing` checks. */
  signature?: string;
  request?: RequestTerms;
  reply?: ReplyTerms;
  marks?: Marks;
  /** Goes no further than intake, which puts `id` in its place. */
  idempotencyKey?: string;
  /** With an idempotency key: stands for body and attachments in telling a resend, as ciphertext cannot. */
  fingerprint?: string;
  /** Set by intake, and only where the id does not follow from the message's stream and number. */
  id?: string;
}

const textFields = ['type', 'correlationId', 'orderingKey', 'idempotencyKey', 'fingerprint'] as const;
const longestExpirySeconds = 10 * 365 * 86_400;
const time = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/i;
const mediaType = /^[\w!#$&^.+-]+\/[\w!#$&^.+-]+[ \t]*(;[\t\x20-\x7e]*)?$/;

/** Returns a copy that has only the fields a sender may set, or throws naming the faulty one. */
export function checkHeader(candidate: unknown): Header {
  const given = checkObject('header', candidate);
  const header: Header = { contentType: checkContentType('contentType', given.contentType) };
  for (const field of textFields) {
    if (given[field] !== undefined) header[field] = checkField(field, given[field]);
  }
  if (given.headers !== undefined) header.headers = checkOwnHeaders(given.headers);
  if (given.attachments !== undefined) header.attachments = checkAttachments(given.attachments);
  if (given.expiresInSeconds !== undefined)
    header.expiresInSeconds = checkExpiry('expiresInSeconds', given.expiresInSeconds);
  if (given.priority !== undefined) header.priority = checkPriority('priority', given.priority);
  if (given.deliverAt !== undefined) header.deliverAt = checkTime('deliverAt', given.deliverAt);
  if (given.signature !== undefined) header.signature = checkSignature('signature', given.signature);
  if (given.request !== undefined) header.request = checkRequest(given.request);
  if (given.reply !== undefined) header.reply = checkReply(given.reply);
  if (given.traceparent !== undefined) Object.assign(header, checkTrace(given));
  // The reply to a resend would go to the first caller.
  if (header.request?.address && !header.request.isKeyed && header.idempotencyKey !== undefined)
    throw invalid('idempotencyKey', 'cannot be given for a request whose caller waits; use ask');
  return header;
}

export function checkBodySize(size: number, limit: number = limits.bodyBytes): void {
  if (size > limit) throw invalid('body', `must not be larger than ${limit} bytes`, 'too_large');
}

export function checkField(field: string, value: unknown): string {
  const text = checkText(field, value);
  if (text.length === 0 || text.length > limits.fieldLength) {
    throw invalid(field, `must have 1 to ${limits.fieldLength} characters`);
  }
  return text;
}

export function checkContentType(field: string, value: unknown): string {
  const text = checkField(field, value);
  if (!mediaType.test(text)) throw invalid(field, 'must be a media type, such as application/xml');
  return text;
}

export function checkAttachmentCount(count: number): void {
  if (count > limits.attachmentsPerMessage) {
    throw invalid('attachments', `must not be more than ${limits.attachmentsPerMessage}`, 'too_large');
  }
}

function checkText(field: string, value: unknown): string {
  if (typeof value !== 'string') throw invalid(field, 'must be a string');
  if (!isText(value)) throw invalid(field, textRule);
  return value;
}

function checkObject(field: string, value: unknown): Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw invalid(field, 'must be an object');
  }
  return value as Record<string, unknown>;
}

function checkOwnHeaders(value: unknown): Record<string, string> {
  const given = Object.entries(checkObject('headers', value));
  if (given.length > limits.headersPerMessage) {
    throw invalid('headers', `must not be more than ${limits.headersPerMessage}`, 'too_large');
  }
  const entries = given.map(([name, text]) => {
    return [checkField('a name in headers', name), checkText(`headers.${name}`, text)] as const;
  });
  if (Buffer.byteLength(entries.flat().join('')) > limits.headerBytes) {
    throw invalid('headers', `must not be larger than ${limits.headerBytes} bytes together`, 'too_large');
  }
  return Object.fromEntries(entries);
}

function checkAttachments(value: unknown): AttachmentReference[] {
  if (!Array.isArray(value)) throw invalid('attachments', 'must be a list');
  checkAttachmentCount(value.length);
  return value.map((candidate: unknown, index) => {
    const field = `attachments.${index}`;
    const given = checkObject(field, candidate);
    if (typeof given.size !== 'number') throw invalid(`${field}.size`, 'must be a number');
    return {
      id: checkField(`${field}.id`, given.id),
      name: checkField(`${field}.name`, given.name),
      contentType: checkContentType(`${field}.contentType`, given.contentType),
      size: given.size,
      sha256: checkField(`${field}.sha256`, given.sha256),
    };
  });
}

function checkRequest(value: unknown): RequestTerms {
  const { replyTo, address, waits, isKeyed } = checkObject('request', value);
  if (address === undefined) return replyTo === undefined ? {} : { replyTo: checkField('replyTo', replyTo) };
  if (replyTo !== undefined) throw invalid('replyTo', 'cannot be given for a request whose caller waits');
  const { caller, call, deadline } = checkObject('request.address', address);
  return {
    address: {
      caller: checkField('request.address.caller', caller),
      call: checkWhole('request.address.call', call),
      deadline: checkWhole('request.address.deadline', deadline),
    },
    waits: waits === true || undefined,
    isKeyed: isKeyed === true || undefined,
  };
}

function checkReply(value: unknown): ReplyTerms {
  const { to, copy, isError, isInterim } = checkObject('reply', value);
  if (isError === true && isInterim === true) throw invalid('interim', 'cannot be said of an error');
  return {
    to: checkField('reply.to', to),
    copy: copy === undefined ? undefined : checkField('reply.copy', copy),
    isError: isError === true || undefined,
    isInterim: isInterim === true || undefined,
  };
}

function checkWhole(field: string, value: unknown): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 0 || value > 10 ** 14)
    throw invalid(field, 'must be a whole number');
  return value;
}

export function checkExpiry(field: string, value: unknown): number {
  if (typeof value !== 'number' || !(value > 0 && value <= longestExpirySeconds)) {
    throw invalid(field, `must be a number above 0 and at most ${longestExpirySeconds}`);
  }
  return value;
}

export function checkPriority(field: string, value: unknown): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 0 || value > 9) {
    throw invalid(field, 'must be a whole number from 0 to 9');
  }
  return value;
}

/** Returns the time in UTC. One without an offset is refused, since it would mean whatever the gateway's zone is. */
export function checkTime(field: string, value: unknown): string {
  const text = value instanceof Date ? value.toJSON() : value;
  const [, day] = (typeof text === 'string' && time.exec(text)) || [];
  const isRealDay = day !== undefined && (new Date(day).toJSON() as string | null)?.startsWith(day);
  const inUtc = isRealDay ? (new Date(text as string).toJSON() as string | null) : null;
  if (!inUtc || !time.test(inUtc))
    throw invalid(field, 'must be a time with an offset, such as 2030-01-31T09:00:00Z');
  return inUtc;
}

export function checkSignature(field: string, value: unknown): string {
  if (
    typeof value !== 'string' ||
    value.length > limits.signatureLength ||
    !/^[\w-]+\.[\w-]*\.[\w-]+$/.test(value)
  ) {
    throw invalid(field, `must be a compact JWS of at most ${limits.signatureLength} characters`);
  }
  return value;
}
