import type { IncomingMessage } from 'node:http';
import type { Addressing } from '../../../extensions/soap/addressing.js';
import { documentOf, enclose } from '../../../extensions/soap/content.js';
import type { Envelope, HeaderBlock } from '../../../extensions/soap/envelope.js';
import { actionOf, isNamed, operations, ownNamespace, xopNamespace } from '../../../extensions/soap/names.js';
import { childOf } from '../../../extensions/soap/outline.js';
import { contentIdIn } from '../../../extensions/soap/read-task.js';
import { readBytes } from '../../../platform/http/body.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import {
  checkBodySize,
  checkContentType,
  checkField,
  checkHeader,
  type Header,
} from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { actionIn } from '../../../sdk/protocol/soap.js';
import type { MimePart } from '../http/form.js';
import { type IncomingContents, readHeader, type Store } from '../http/message-input.js';
import { contentIdOf, type Package, storeParts } from './mtom.js';

/** The message's header that has the sender's own header blocks, as one Header element. */
export const blocksHeader = 'soap-header';

export interface Arrival {
  request: IncomingMessage;
  envelope: Envelope;
  addressing?: Addressing;
  /** The header blocks that are the application's. */
  ownBlocks: HeaderBlock[];
  rest: Package['rest'];
}

interface Payload {
  contentType: string;
  body: Buffer;
  /** The Content-ID of the part that has the body instead. */
  partId?: string;
}

/** The message that an envelope stands for. The parts that follow it are stored as its attachments. */
export async function messageOf(arrival: Arrival, store: Store): Promise<IncomingContents> {
  const payload = payloadOf(arrival.envelope);
  checkBodySize(payload.body.length);
  const header = headerOf(arrival, payload.contentType);
  const missing = new Set(arrival.envelope.includes);

  async function* attachmentParts(): AsyncGenerator<MimePart> {
    for await (const part of arrival.rest) {
      const contentId = contentIdOf(part);
      if (missing.delete(contentId) && contentId === payload.partId)
        payload.body = await readBytes(part.stream, limits.bodyBytes);
      else yield part;
    }
  }
  const { attachments, headers } = await storeParts(attachmentParts(), store);
  for (const contentId of missing)
    throw invalid(
      'xop:Include',
      `names ${contentId.slice(0, limits.fieldLength)}, but no part has that Content-ID`,
    );
  if (attachments.length === 0) return { header, body: payload.body };
  return {
    header: checkHeader({ ...header, attachments, headers: { ...header.headers, ...headers } }),
    body: payload.body,
  };
}

/** The Body's XML, unless that is one of our elements for what is not XML. */
function payloadOf({ version, body }: Envelope): Payload {
  const { element } = body;
  const isText = isNamed(element, ownNamespace, 'Text');
  if (!element || !(isText || isNamed(element, ownNamespace, 'Bytes')))
    return { contentType: 'application/xml', body: Buffer.from(documentOf(version, body)) };

  const usual = isText ? 'text/plain; charset=utf-8' : 'application/octet-stream';
  const contentType = checkContentType('contentType', element.attributes.contentType ?? usual);
  const include = isText ? undefined : childOf(element, xopNamespace, 'Include');
  if (element.childCount > (include ? 1 : 0)) throw invalid(element.name, 'must not hold elements');
  if (include) return { contentType, body: Buffer.alloc(0), partId: contentIdIn(include.attributes.href) };
  if (!isText) return { contentType, body: fromBase64(element.text) };
  return {
    contentType: contentType.replace(/(;\s*charset=)(?!"?utf-8)[^;]*/i, '$1utf-8'),
    body: Buffer.from(element.text),
  };
}

function fromBase64(text: string): Buffer {
  const bytes = Buffer.from(text, 'base64');
  if (bytes.toString('base64') !== text.replace(/\s+/g, '')) throw invalid('Bytes', 'must be base64');
  return bytes;
}

function headerOf({ request, envelope, addressing, ownBlocks }: Arrival, contentType: string): Header {
  const header = readHeader(request, contentType);
  const field = (name: string, value: string | undefined): string | undefined =>
    value ? checkField(name, value) : undefined;
  const messageId = field('wsa:MessageID', addressing?.messageId);
  const action =
    addressing?.action ??
    actionIn(request.headers['content-type'] ?? '', request.headersDistinct.soapaction?.[0]);
  const isOurs = operations.some((operation) => action === actionOf(operation));
  const blocks = { xml: ownBlocks.map(({ xml }) => xml).join(''), namespaces: envelope.headerNamespaces };
  return checkHeader({
    ...header,
    type: header.type ?? field('the action', isOurs ? undefined : action),
    idempotencyKey: messageId ?? header.idempotencyKey,
    correlationId: field('wsa:RelatesTo', addressing?.relatesTo) ?? header.correlationId ?? messageId,
    headers: blocks.xml
      ? { ...header.headers, [blocksHeader]: enclose(envelope.version, 'Header', blocks, true).xml }
      : header.headers,
  });
}
