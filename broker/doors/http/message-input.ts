import type { IncomingMessage } from 'node:http';
import { Busboy, type BusboyFileStream, type BusboyInstance } from '@fastify/busboy';
import { on } from 'node:events';
import { chunksOf, decodeUtf8, readBody, readBytes } from '../../../platform/http/body.js';
import type { RawInput } from '../../../platform/http/route.js';
import { invalid, messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import {
  type AttachmentReference,
  checkAttachmentCount,
  checkContentType,
  checkField,
  checkHeader,
  type Header,
} from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';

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
    'Quayside-Header-NAME': "Any number of the sender's own headers",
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
  const header = readHeader(request);
  if (!/^multipart\/form-data\b/i.test(header.contentType))
    return { header, body: await readBody(request, bodyLimit) };
  if (!store) throw invalid('attachment', 'cannot be sent by a visitor');

  let main: IncomingContents | undefined;
  const attachments: AttachmentReference[] = [];
  for await (const [name, stream, fileName, , mediaType] of partsOf(request, header.contentType)) {
    const contentType = checkContentType(`the Content-Type of part ${name}`, mediaType);
    if (name === 'attachment') {
      checkAttachmentCount(attachments.length + 1);
      const named = { name: checkField("an attachment's file name", fileName || 'attachment'), contentType };
      attachments.push({ ...named, ...(await store(chunksOf(stream))) });
    } else if (name === 'body' && !main) {
      main = { header: { ...header, contentType }, body: await readBytes(stream, bodyLimit) };
    } else {
      throw invalid(
        `part ${JSON.stringify(name)}`,
        'is not expected: a form has one part "body", and parts "attachment"',
      );
    }
  }
  if (!main) throw invalid('part "body"', 'is missing');
  return attachments.length > 0 ? { ...main, header: { ...main.header, attachments } } : main;
}

type FormPart = [
  name: string,
  stream: BusboyFileStream,
  fileName: string | undefined,
  encoding: string,
  type: string,
];

async function* partsOf(request: IncomingMessage, contentType: string): AsyncGenerator<FormPart> {
  try {
    // Every part is taken as a file, so that no bytes are decoded as text on the way.
    const form = Busboy({
      headers: { 'content-type': contentType },
      isPartAFile: () => true,
    });
    const parts = on(form, 'file', { close: ['finish'] }) as AsyncIterable<FormPart>;
    watchForBreaks(request, form);
    request.pipe(form);
    yield* parts;
  } catch (error) {
    throw error instanceof QuaysideError
      ? error
      : invalid('body', `is not a valid form: ${messageOf(error)}`);
  }
}

/** A part's stream must fail, rather than hang or end the process, when the request breaks off. */
function watchForBreaks(request: IncomingMessage, form: BusboyInstance): void {
  const streams: BusboyFileStream[] = [];
  const fail = (error: Error): void =>
    streams.forEach((stream) => stream.readableEnded || stream.destroy(error));
  form.on('file', (_name, stream) => {
    stream.on('error', (error) => stream.destroy(error));
    if (streams.push(stream) > limits.attachmentsPerMessage + 2) request.unpipe(form);
  });
  form.on('error', fail);
  request.on('error', (error) => form.emit('error', error));
}

function readHeader(request: IncomingMessage): Header {
  const value = (name: string, decode = percentDecode): string | undefined => {
    const [given, ...more] = request.headersDistinct[name.toLowerCase()] ?? [];
    if (more.length > 0) throw invalid(name, 'must be given once');
    // Node reads header bytes as Latin-1; clients that do not percent-encode send UTF-8.
    return given === undefined ? undefined : decode(name, decodeUtf8(name, Buffer.from(given, 'latin1')));
  };
  const field = (name: string, decode?: typeof percentDecode): string | undefined => {
    const given = value(name, decode);
    return given === undefined ? undefined : checkField(name, given);
  };
  const ownNames = Object.keys(request.headers).filter((name) => name.startsWith(ownHeaderPrefix));
  const own = ownNames.map((name) => [percentDecode(name, name.slice(ownHeaderPrefix.length)), value(name)]);
  const expiry = value('Quayside-Expires-In-Seconds');
  return checkHeader({
    contentType: checkContentType(
      'Content-Type',
      request.headers['content-type'] || 'application/octet-stream',
    ),
    idempotencyKey: field('Idempotency-Key', (_name, text) => text),
    type: field('Quayside-Type'),
    correlationId: field('Quayside-Correlation-Id'),
    orderingKey: field('Quayside-Ordering-Key'),
    expiresInSeconds: expiry === undefined ? undefined : Number(expiry),
    headers: own.length > 0 ? (Object.fromEntries(own) as object) : undefined,
  });
}

function percentDecode(name: string, text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid(name, 'must be percent-encoded UTF-8; write % as %25');
  }
}
