import type { IncomingMessage } from 'node:http';
import { chunksOf, decodeHeader, percentDecode, readBody, readBytes } from '../../../platform/http/body.js';
import type { RawInput } from '../../../platform/http/route.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import {
  type AttachmentReference,
  checkAttachmentCount,
  checkContentType,
  checkExpiry,
  checkField,
  checkHeader,
  checkPriority,
  checkSignature,
  checkTime,
  type Header,
} from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { formPartsOf } from './form.js';

const ownHeaderPrefix = 'quayside-header-';
const binary = { type: 'string', contentMediaType: 'application/octet-stream' };

export const messageInput: RawInput = {
  content: {
    '*/*': { schema: binary },
    'multipart/form-data': {
      schema: {
        type: 'object',
        required: ['body'],
        properties: { body: binary, attachment: { type: 'array', items: binary } },
      },
    },
  },
  headers: {
    'Idempotency-Key': 'A resend with the same key and body is published once, and gets the same id',
    'Quayside-Type': "The message's type. Like all Quayside-* values, percent-encoded UTF-8",
    'Quayside-Correlation-Id': 'Ties messages to one case',
    'Quayside-Ordering-Key': 'A concurrent receiver keeps the order of messages with the same key',
    'Quayside-Expires-In-Seconds': 'After this long, the message is no longer delivered',
    'Quayside-Priority': 'From 0 to 9, on a channel with the extension scheduling',
    'Quayside-Deliver-At': 'An RFC 3339 time before which the message is not published, on such a channel',
    'Quayside-Signature': 'A compact JWS, for a channel with the extension signing',
    'Quayside-Fingerprint': 'Stands for an encrypted body in telling a resend with the same Idempotency-Key',
    traceparent: 'W3C trace context, which receivers get; ignored if malformed',
    tracestate: 'Goes with traceparent',
    'Quayside-Header-NAME':
      "Any number of the sender's own headers; letters of NAME arrive in lower case unless percent-encoded",
  },
};

export interface IncomingContents {
  header: Header;
  body: Buffer;
}

/** Stores one attachment as it streams in. */
export type Store = (
  bytes: AsyncIterable<Buffer>,
) => Promise<Omit<AttachmentReference, 'name' | 'contentType'>>;

/** Reads a message from a request: the raw body, or a form with a part `body` and parts `attachment`. */
export async function readMessage(
  request: IncomingMessage,
  bodyLimit: number,
  store?: Store,
): Promise<IncomingContents> {
  const header = readHeader(request, request.headers['content-type'] || 'application/octet-stream');
  if (!/^multipart\/form-data\b/i.test(header.contentType))
    return { header, body: await readBody(request, bodyLimit) };
  if (!store) throw invalid('attachment', 'cannot be sent by a visitor');

  let main: IncomingContents | undefined;
  const attachments: AttachmentReference[] = [];
  // The body, the attachments, and the part that is one too many.
  const parts = formPartsOf(request, limits.attachmentsPerMessage + 2);
  for await (const { name, fileName, contentType, stream } of parts) {
    if (name === 'attachment') {
      checkAttachmentCount(attachments.length + 1);
      const named = { name: checkField("an attachment's file name", fileName || 'attachment'), contentType };
      attachments.push({ ...named, ...(await store(chunksOf(stream))) });
    } else if (name === 'body' && !main) {
      main = { header: { ...header, contentType }, body: await readBytes(stream, bodyLimit) };
    } else {
      throw invalid(
        `part ${JSON.stringify(name.slice(0, 100))}`,
        'is not expected: a form has one part "body", and parts "attachment"',
      );
    }
  }
  if (!main) throw invalid('part "body"', 'is missing');
  return attachments.length > 0 ? { ...main, header: { ...main.header, attachments } } : main;
}

/** What a request's Quayside-* headers say of its message. */
export function readHeader(request: IncomingMessage, contentType: string): Header {
  const value = (name: string, decode = percentDecode): string | undefined => {
    const key = name.toLowerCase();
    if (request.headers[key] === undefined) return undefined;
    const [given = '', ...more] = request.headersDistinct[key] ?? [];
    if (more.length > 0) throw invalid(name, 'must be given once');
    return decode(name, decodeHeader(name, given));
  };
  const field = (name: string, decode?: typeof percentDecode): string | undefined => {
    const given = value(name, decode);
    return given === undefined ? undefined : checkField(name, given);
  };
  const ownNames = Object.keys(request.headers).filter((name) => name.startsWith(ownHeaderPrefix));
  const own = ownNames.map((name) => [percentDecode(name, name.slice(ownHeaderPrefix.length)), value(name)]);
  const checked = <Value>(name: string, check: (name: string, given: string) => Value): Value | undefined => {
    const given = value(name);
    return given === undefined ? undefined : check(name, given);
  };
  return checkHeader({
    contentType: checkContentType('Content-Type', contentType),
    idempotencyKey: field('Idempotency-Key', (_name, text) => text),
    fingerprint: field('Quayside-Fingerprint'),
    type: field('Quayside-Type'),
    correlationId: field('Quayside-Correlation-Id'),
    orderingKey: field('Quayside-Ordering-Key'),
    expiresInSeconds: checked('Quayside-Expires-In-Seconds', (name, given) =>
      checkExpiry(name, Number(given)),
    ),
    priority: checked('Quayside-Priority', (name, given) => checkPriority(name, Number(given || NaN))),
    deliverAt: checked('Quayside-Deliver-At', checkTime),
    signature: checked('Quayside-Signature', checkSignature),
    traceparent: request.headers.traceparent,
    tracestate: request.headers.tracestate,
    headers: own.length > 0 ? (Object.fromEntries(own) as object) : undefined,
  });
}
