import { invalid } from './errors.js';
import { limits } from './limits.js';
import { isText, textRule } from './text.js';

export interface AttachmentReference {
  /** What `POST /v1/attachments` answered. Only its uploader can attach it. */
  id: string;
  name: string;
  contentType: string;
  size: number;
  sha256: string;
}

/** What a sender says about a message. */
export interface Header {
  contentType: string;
  type?: string;
  correlationId?: string;
  orderingKey?: string;
  headers?: Record<string, string>;
  attachments?: AttachmentReference[];
  /** This long after it was sent, the message ends as `expired` wherever it is still waiting. */
  expiresInSeconds?: number;
  /** Goes no further than intake, which puts `id` in its place. */
  idempotencyKey?: string;
  /** Set by intake, and only where the id does not follow from the message's stream and number. */
  id?: string;
}

const textFields = ['type', 'correlationId', 'orderingKey', 'idempotencyKey'] as const;
const longestExpirySeconds = 10 * 365 * 86_400;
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

export function checkExpiry(field: string, value: unknown): number {
  if (typeof value !== 'number' || !(value > 0 && value <= longestExpirySeconds)) {
    throw invalid(field, `must be a number above 0 and at most ${longestExpirySeconds}`);
  }
  return value;
}
