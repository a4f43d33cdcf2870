/* Any message as a CloudEvent 1.0, in the three modes of its HTTP binding. */
import { isUtf8 } from 'node:buffer';
import type { Description } from './api/messages.js';
import {
  attributePrefix,
  type Attributes,
  batchType,
  checkAttributes,
  forbiddenCharacters,
  gatewayPrefix,
  impliedType,
  isEventFormat,
  isJsonType,
  namesOtherCharset,
  notes,
  structuredType,
} from './cloudevents-attributes.js';

export interface EventSource {
  envelope: Description & { sequence: number; attempt?: number; redelivered?: boolean };
  body: Buffer;
  /** Further attributes, such as a receipt. */
  extra?: Attributes;
}

/** The names of the headers are in lower case. */
export interface HttpContent {
  headers: Record<string, string>;
  body: Buffer;
}

export function binaryEvent(message: EventSource): HttpContent {
  // A receiver would take such a body for the event, and so believe whatever sender it names.
  if (isEventFormat(message.envelope.contentType)) return structuredEvent(message);
  const headers: Record<string, string> = { 'content-type': message.envelope.contentType };
  for (const [name, value] of Object.entries(attributesOf(message))) {
    headers[attributePrefix + name] = String(value).replaceAll(/[^!#$&-~]+/g, encodeURIComponent);
  }
  return { headers, body: message.body };
}

export function structuredEvent(message: EventSource): HttpContent {
  return jsonContent(structuredType, eventJson(message));
}

export function eventBatch(messages: EventSource[]): HttpContent {
  return jsonContent(batchType, `[${messages.map(eventJson).join(',')}]`);
}

/** A message that the SDK has received or listed, as an event in the JSON format. */
export function toCloudEvent(message: EventSource['envelope'] & { body: Buffer }): Record<string, unknown> {
  return JSON.parse(eventJson({ envelope: message, body: message.body })) as Record<string, unknown>;
}

function jsonContent(type: string, json: string): HttpContent {
  return { headers: { 'content-type': `${type}; charset=utf-8` }, body: Buffer.from(json) };
}

/** Put together as text, since parsing the data and writing it again would round its numbers. */
function eventJson(message: EventSource): string {
  const { contentType, headers } = message.envelope;
  const written = headers[notes.data]?.split(' ') ?? [];
  const data = written.includes('base64') ? undefined : dataJson(contentType, message.body);
  const isImplied = written.includes('untyped') && contentType === impliedType(written.includes('base64'));
  const head = JSON.stringify({
    ...attributesOf(message),
    datacontenttype: isImplied ? undefined : contentType,
  });
  if (message.body.length === 0 && !written.includes('empty')) return head;
  const member = data === undefined ? `"data_base64":"${message.body.toString('base64')}"` : `"data":${data}`;
  return `${head.slice(0, -1)},${member}}`;
}

/** Undefined for a body that only base64 carries unchanged. */
function dataJson(contentType: string, body: Buffer): string | undefined {
  if (!isUtf8(body) || namesOtherCharset(contentType)) return undefined;
  const text = body.toString();
  if (!isJsonType(contentType)) return JSON.stringify(text);
  try {
    JSON.parse(text);
    return text;
  } catch {
    return undefined;
  }
}

function attributesOf({ envelope, extra }: EventSource): Attributes {
  const carried = carriedAttributes(envelope);
  const headers = Object.entries(envelope.headers).filter(([name]) => !carried || !isEventHeader(name));
  const attributes = {
    specversion: '1.0',
    ...(carried ?? { id: envelope.id, source: channelUrn(envelope.channel), time: envelope.sentAt }),
    type: envelope.type ?? 'quayside.message',
    correlationid: envelope.correlationId ?? carried?.correlationid,
    partitionkey: envelope.orderingKey ?? carried?.partitionkey,
    quaysideid: envelope.id,
    quaysidesender: envelope.sender,
    quaysidechannel: envelope.channel,
    // An integer attribute has only 32 bits.
    quaysidesequence: String(envelope.sequence),
    quaysideattempt: envelope.attempt,
    quaysideredelivered: envelope.redelivered,
    quaysideheaders: headers.length > 0 ? JSON.stringify(Object.fromEntries(headers)) : undefined,
    quaysideattachments: envelope.attachments.length > 0 ? JSON.stringify(envelope.attachments) : undefined,
    quaysiderequest: envelope.request && JSON.stringify(envelope.request),
    quaysidereply: envelope.reply && JSON.stringify(envelope.reply),
    quaysidemarks: envelope.marks && JSON.stringify(envelope.marks),
    ...extra,
  };
  return Object.fromEntries(
    Object.entries(attributes).flatMap(([name, value]) => {
      const clean = typeof value === 'string' ? value.replaceAll(forbiddenCharacters, '\ufffd') : value;
      return clean === undefined ? [] : [[name, clean]];
    }),
  );
}

function channelUrn(channel: string): string {
  return `urn:quayside:channel:${encodeURIComponent(channel)}`;
}

/** The attributes that a message came with. Any sender can set such headers, so they count only if they are valid. */
function carriedAttributes({ headers }: Description): Attributes | undefined {
  if (headers[`${attributePrefix}id`] === undefined) return undefined;
  const literals = headers[notes.literals]?.split(' ') ?? [];
  try {
    const entries = Object.entries(headers)
      .filter(([header]) => header.startsWith(attributePrefix))
      .map(([header, text]) => [header.slice(attributePrefix.length), text] as const)
      .filter(([name]) => !name.startsWith(gatewayPrefix) && name !== 'datacontenttype')
      .map(([name, text]): [string, unknown] => [name, literals.includes(name) ? JSON.parse(text) : text]);
    const attributes = { specversion: '1.0', type: 'any', ...Object.fromEntries(entries) };
    checkAttributes(attributes);
    return attributes;
  } catch {
    return undefined;
  }
}

function isEventHeader(name: string): boolean {
  return name.startsWith(attributePrefix) || name === notes.literals || name === notes.data;
}
