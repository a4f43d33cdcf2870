import { on } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { win32 } from 'node:path';
import type { Readable } from 'node:stream';
import { type MIMEParams, MIMEType } from 'node:util';
import { Dicer } from '@fastify/busboy';
import { checkUnencoded, decodeHeader, percentDecode } from '../../../platform/http/body.js';
import { invalid, messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import { checkContentType } from '../../../sdk/protocol/header.js';
import { ignore } from '../../../sdk/protocol/waiting.js';

export interface MimePart {
  /** One of its headers, by its name in lower case. */
  header: (name: string) => string | undefined;
  /** Those of its Content-Disposition. */
  parameters: MIMEParams;
  /** Without its folders; empty if the part has none. */
  fileName: string;
  contentType: string;
  stream: Readable;
}

type PartHeader = Record<string, string[] | undefined>;

/** The parts of a multipart/form-data request. */
export async function* formPartsOf(
  request: IncomingMessage,
  maxParts: number,
): AsyncGenerator<MimePart & { name: string }> {
  checkUnencoded(request);
  for await (const part of partsOf(request, request.headers['content-type'] ?? '', maxParts)) {
    const name = part.parameters.get('name');
    if (name === null || !/^form-data\s*;/i.test(part.header('content-disposition') ?? ''))
      throw invalid('Content-Disposition', 'of each part must be form-data, with a name');
    yield { ...part, name: decodeHeader("a part's name", name) };
  }
}

/**
 * The parts of a multipart body, each to be read to its end before the next. The caller must stop by part
 * `maxParts`. This uses Busboy's splitter alone, because Busboy itself drops the charset of a part's type,
 * and skips a faulty part in silence.
 */
export async function* partsOf(
  source: Readable,
  contentType: string,
  maxParts: number,
): AsyncGenerator<MimePart> {
  try {
    const boundary = new MIMEType(contentType).params.get('boundary');
    if (!boundary) throw invalid('Content-Type', 'must name the boundary between the parts');
    const form = new Dicer({ boundary });
    const streams = on(form, 'part', { close: ['finish'] }) as AsyncIterable<[Readable]>;
    const headers = watchParts(source, form, maxParts);
    source.pipe(form);
    for await (const [stream] of streams) yield { ...describe((await headers.get(stream)) ?? {}), stream };
  } catch (error) {
    if (error instanceof QuaysideError) throw error;
    throw invalid(
      'body',
      `is not a valid ${/form-data/i.test(contentType) ? 'form' : 'multipart package'}: ${messageOf(error)}`,
    );
  }
}

/** Catches each part's header, which may come before its turn; and fails the parts if the source breaks off. */
function watchParts(source: Readable, form: Dicer, maxParts: number): Map<Readable, Promise<PartHeader>> {
  const headers = new Map<Readable, Promise<PartHeader>>();
  form.on('part', (stream: Readable) => {
    const header = new Promise<PartHeader>((resolve, reject) => {
      stream.on('header', resolve).on('error', reject);
      // A header comes before the part's bytes and its end, or never.
      stream.once('readable', () => resolve({}));
    });
    header.catch(ignore);
    // Small parts exert no back pressure.
    if (headers.set(stream, header).size > maxParts) source.unpipe(form);
  });
  form.on('error', (error) => {
    for (const stream of headers.keys()) stream.destroy(error);
  });
  source.on('error', (error) => form.emit('error', error));
  return headers;
}

function describe(header: PartHeader): Omit<MimePart, 'stream'> {
  const value = (name: string): string | undefined => header[name]?.[0]?.trim();
  // A disposition's parameters are written like a media type's.
  const parameters = value('content-disposition')?.match(/;.*$/s)?.[0] ?? '';
  const { params } = new MIMEType(`form/data${parameters}`);
  if (!/^(7bit|8bit|binary)$/i.test(value('content-transfer-encoding') ?? 'binary')) {
    throw invalid('Content-Transfer-Encoding', 'is not supported: send each part as it is to arrive');
  }
  return {
    header: value,
    parameters: params,
    fileName: win32.basename(fileNameIn(params)),
    contentType: checkContentType("a part's Content-Type", value('content-type') || 'text/plain'),
  };
}

/** .NET's client gives a name that is not ASCII in `filename*`; others put UTF-8 in `filename`. */
function fileNameIn(params: MIMEParams): string {
  const field = "an attachment's file name";
  const encoded = params.get('filename*')?.match(/^utf-8'[\w-]*'(.*)$/i)?.[1];
  return encoded === undefined
    ? decodeHeader(field, params.get('filename') ?? '')
    : percentDecode(field, encoded);
}
