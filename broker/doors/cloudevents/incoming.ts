import type { IncomingMessage } from 'node:http';
import { eventsJob, readIn } from '../../../extensions/feeds/jobs.js';
import { readJsonEvents } from '../../../extensions/feeds/json-events.js';
import type { Performer } from '../../../extensions/task.js';
import { decodeHeader, percentDecode } from '../../../platform/http/body.js';
import {
  attributePrefix,
  batchType,
  isEventFormat,
  isUriReference,
  structuredType,
} from '../../../sdk/protocol/cloudevents-attributes.js';
import { eventHeader } from '../../../sdk/protocol/cloudevents-reading.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import type { Header } from '../../../sdk/protocol/header.js';
import { KiB } from '../../../sdk/protocol/limits.js';
import type { IncomingContents } from '../http/message-input.js';
import type { Posted } from '../http/submitting.js';

/** Anything larger is parsed in the workshop. */
const smallBytes = 128 * KiB;

/** The message of a CloudEvent, or those of a batch. Any other message is returned as it is. */
export async function unwrapEvents(
  workshop: Performer,
  request: IncomingMessage,
  message: IncomingContents,
): Promise<Posted> {
  const { header, body } = message;
  const mediaType = header.contentType.replace(/\s*;.*/, '').toLowerCase();
  if (!isEventFormat(mediaType)) {
    const isBinary = ['specversion', 'id'].some((name) => attributePrefix + name in request.headers);
    if (!isBinary) return message;
    // Without a Content-Type the event has no datacontenttype, and its data is mere bytes.
    const written = request.headers['content-type'] ? [] : ['base64', 'untyped'];
    const event = eventHeader(attributesIn(request), header.contentType, attributePrefix, written);
    return { header: merge(header, event), body };
  }
  const isBatch = mediaType === batchType;
  if (!isBatch && mediaType !== structuredType)
    throw invalid('Content-Type', `of CloudEvents must be ${structuredType} or ${batchType}`);
  if (isBatch && header.attachments) throw invalid('attachment', 'cannot be sent with a batch');
  const input = { bytes: body, isBatch };
  const events = body.length <= smallBytes ? readJsonEvents(input) : await readIn(workshop, eventsJob, input);
  const messages = events.map((event) => ({ header: merge(header, event.header), body: event.body }));
  return isBatch ? messages : (messages[0] ?? []);
}

/** The request's Quayside-* headers add to what the event says. */
function merge(request: Header, event: Header): Header {
  return { ...request, ...event, headers: { ...request.headers, ...event.headers } };
}

function attributesIn(request: IncomingMessage): Record<string, string> {
  const headers = Object.entries(request.headersDistinct).filter(([name]) => {
    // In this mode, Content-Type alone says that.
    return name.startsWith(attributePrefix) && name !== `${attributePrefix}datacontenttype`;
  });
  return Object.fromEntries(
    headers.map(([name, [value = '', ...more] = []]) => {
      if (more.length > 0) throw invalid(name, 'must be given once');
      return [name.slice(attributePrefix.length), decodeAttribute(name, decodeHeader(name, value))];
    }),
  );
}

/** Several SDKs do not percent-encode, so a % that starts no escape stays, as do the escapes that a URI needs. */
function decodeAttribute(name: string, value: string): string {
  const unquoted = /^"((?:[^"\\]|\\.)*)"$/.exec(value)?.[1]?.replaceAll(/\\(.)/g, '$1') ?? value;
  const decoded = unquoted.replaceAll(/(%[\da-f]{2})+/gi, (escapes) => percentDecode(name, escapes));
  return /^ce-(source|dataschema)$/.test(name) && !isUriReference(decoded) ? unquoted : decoded;
}
