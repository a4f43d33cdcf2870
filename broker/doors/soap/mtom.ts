import { randomUUID } from 'node:crypto';
import type { Readable } from 'node:stream';
import { MIMEType } from 'node:util';
import { chunksOf, decodeHeader } from '../../../platform/http/body.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import { type AttachmentReference, checkAttachmentCount, checkField } from '../../../sdk/protocol/header.js';
import { limits } from '../../../sdk/protocol/limits.js';
import { contentIdHeaders } from '../../../sdk/protocol/soap.js';
import type { Attachments } from '../../attachments.js';
import { type MimePart, partsOf } from '../http/form.js';
import type { Store } from '../http/message-input.js';

export type OutgoingPart = AttachmentReference & { contentId: string };

/** An envelope, and the parts that follow it if it came as MTOM or as SOAP with Attachments. */
export interface Package {
  root: Pick<MimePart, 'stream' | 'contentType'>;
  /** To be read after the root. */
  rest: AsyncIterable<MimePart> | MimePart[];
}

export async function readPackage(stream: Readable, contentType: string): Promise<Package> {
  if (!/^multipart\/related\b/i.test(contentType)) return { root: { stream, contentType }, rest: [] };
  // The envelope, a body in a part of its own, the attachments, and the part that is one too many.
  const rest = partsOf(stream, contentType, limits.attachmentsPerMessage + 3);
  const first = await rest.next();
  const start = new MIMEType(contentType).params.get('start');
  if (first.done || (start !== null && unbracketed(start) !== contentIdOf(first.value)))
    throw invalid('body', 'must have the envelope as its first part');
  return { root: first.value, rest };
}

export function contentIdOf({ header }: MimePart): string {
  return unbracketed(decodeHeader('Content-ID', header('content-id') ?? ''));
}

function unbracketed(contentId: string): string {
  return contentId.trim().replace(/^<(.*)>$/, '$1');
}

/** Streams parts into attachments, each named by its file name or else by its Content-ID. `headers` go with them. */
export async function storeParts(
  parts: Package['rest'],
  store: Store,
): Promise<{ attachments: AttachmentReference[]; headers: Record<string, string> }> {
  const attachments: AttachmentReference[] = [];
  const labels: { name: string; contentId: string }[] = [];
  for await (const part of parts) {
    checkAttachmentCount(attachments.length + 1);
    const contentId = contentIdOf(part);
    const name = checkField("an attachment's name", part.fileName || contentId || 'attachment');
    labels.push({ name, contentId });
    attachments.push({ name, contentType: part.contentType, ...(await store(chunksOf(part.stream))) });
  }
  return { attachments, headers: contentIdHeaders(labels) };
}

/** `envelopeType` is the envelope's media type, in ASCII. The attachments stream from the database as `chunks` is read. */
export function writeMtom(
  attachments: Attachments,
  envelopeType: string,
  envelope: Buffer,
  parts: OutgoingPart[],
): { contentType: string; length: number; chunks: AsyncGenerator<Buffer> } {
  const boundary = randomUUID();
  const start = `<${boundary}@quayside>`;
  const quotedType = `"${envelopeType.replaceAll(/["\\]/g, '\\$&')}"`;
  const opening = (type: string, id: string, ...more: string[]): string =>
    [
      `--${boundary}`,
      `Content-Type: ${type}`,
      'Content-Transfer-Encoding: binary',
      `Content-ID: ${id}`,
      ...more,
      '',
      '',
    ].join('\r\n');
  const pieces = [
    Buffer.from(opening(`application/xop+xml; charset=UTF-8; type=${quotedType}`, start)),
    envelope,
    ...parts.flatMap((part) => [
      Buffer.from(`\r\n${opening(part.contentType, `<${part.contentId}>`, dispositionOf(part.name))}`),
      part,
    ]),
    Buffer.from(`\r\n--${boundary}--\r\n`),
  ];
  async function* chunks(): AsyncGenerator<Buffer> {
    for (const piece of pieces) yield* Buffer.isBuffer(piece) ? [piece] : attachments.read(piece);
  }
  return {
    contentType: `multipart/related; type="application/xop+xml"; boundary="${boundary}"; start="${start}"; start-info=${quotedType}`,
    length: pieces.reduce((sum, piece) => sum + (Buffer.isBuffer(piece) ? piece.length : piece.size), 0),
    chunks: chunks(),
  };
}

function dispositionOf(name: string): string {
  const parameter = /^[\w .-]+$/.test(name)
    ? `filename="${name}"`
    : `filename*=UTF-8''${encodeURIComponent(name)}`;
  return `Content-Disposition: attachment; ${parameter}`;
}
