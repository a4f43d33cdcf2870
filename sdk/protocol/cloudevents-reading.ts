/* A CloudEvent 1.0 as a message. */
import { hash } from 'node:crypto';
import { encodeBody } from './body.js';
import {
  attributePrefix,
  checkAttributes,
  gatewayPrefix,
  impliedType,
  isJsonType,
  namesOtherCharset,
  notes,
} from './cloudevents-attributes.js';
import { invalid } from './errors.js';
import { checkContentType, checkField, checkHeader, type Header } from './header.js';

/** `header` fits the options of the SDK's `send`. */
export interface EventMessage {
  header: Omit<Header, 'attachments'>;
  body: Buffer;
}

/** Takes an event in the JSON format, or anything that `JSON.stringify` writes as one. */
export function fromCloudEvent(event: object): EventMessage {
  const parsed = JSON.parse(JSON.stringify(event)) as { data?: unknown };
  return readJsonEvent(parsed, JSON.stringify(parsed.data));
}

/** `dataText` is the member `data` as it was written. `prefix` goes before the name of a faulty field. */
export function readJsonEvent(event: unknown, dataText: string | undefined, prefix = ''): EventMessage {
  if (typeof event !== 'object' || event === null || Array.isArray(event))
    throw invalid(prefix.slice(0, -1) || 'body', 'must be a CloudEvent, which is a JSON object');
  // An attribute that is null is not set.
  const members = Object.entries(event).filter(([, value]) => value !== null);
  const { data, data_base64: base64, datacontenttype, ...attributes } = Object.fromEntries<unknown>(members);
  const isBase64 = base64 !== undefined;
  if (isBase64 && data !== undefined) throw invalid(`${prefix}data_base64`, 'cannot be given with data');
  const contentType = checkContentType(`${prefix}datacontenttype`, datacontenttype ?? impliedType(isBase64));
  const body = isBase64
    ? decodeBase64(`${prefix}data_base64`, base64)
    : encodeData(`${prefix}data`, contentType, data, dataText);
  const written = [
    isBase64 && 'base64',
    (base64 ?? data) !== undefined && body.length === 0 && 'empty',
    datacontenttype === undefined && 'untyped',
  ].filter((word) => word !== false);
  return { header: eventHeader(attributes, contentType, prefix, written), body };
}

/** Whoever sends an event is its sender: the attributes that only the gateway sets are left out. */
export function eventHeader(
  given: Record<string, unknown>,
  contentType: string,
  prefix: string,
  written: string[] = [],
): Header {
  const attributes = Object.fromEntries(
    Object.entries(given).filter(([name]) => !name.startsWith(gatewayPrefix)),
  );
  checkAttributes(attributes, prefix);
  const carried = Object.entries(attributes).filter(([name]) => name !== 'specversion' && name !== 'type');
  const headers = Object.fromEntries(carried.map(([name, value]) => [attributePrefix + name, String(value)]));
  const literals = carried.filter(([, value]) => typeof value !== 'string').map(([name]) => name);
  if (literals.length > 0) headers[notes.literals] = literals.join(' ');
  if (written.length > 0) headers[notes.data] = written.join(' ');
  const field = (name: string): string | undefined =>
    typeof attributes[name] === 'string' ? checkField(prefix + name, attributes[name]) : undefined;
  return checkHeader({
    contentType,
    type: field('type'),
    correlationId: field('correlationid'),
    orderingKey: field('partitionkey'),
    idempotencyKey: `event ${hash('sha256', JSON.stringify([attributes.source, attributes.id]))}`,
    headers,
  });
}

function encodeData(field: string, contentType: string, data: unknown, text = ''): Buffer {
  if (isJsonType(contentType)) return inUtf8(field, contentType, text);
  if (data === undefined) return Buffer.alloc(0);
  if (typeof data !== 'string') throw invalid(field, 'must be a string, since datacontenttype is not JSON');
  return inUtf8(field, contentType, data);
}

function inUtf8(field: string, contentType: string, text: string): Buffer {
  const bytes = Buffer.from(encodeBody(text).content);
  const isAscii = bytes.length === text.length;
  if (namesOtherCharset(contentType) && (!isAscii || /utf-?(16|32)/i.test(contentType)))
    throw invalid(field, 'is UTF-8, but datacontenttype names another charset; send it as data_base64');
  return bytes;
}

function decodeBase64(field: string, value: unknown): Buffer {
  const bytes = typeof value === 'string' ? Buffer.from(value, 'base64') : undefined;
  // The decoder skips what it does not understand.
  if (!bytes || bytes.toString('base64') !== value) throw invalid(field, 'must be base64, with its padding');
  return bytes;
}
