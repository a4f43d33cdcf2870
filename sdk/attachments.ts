import { createHash, type Hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { invalid, messageOf, QuaysideError, unavailable } from './protocol/errors.js';
import { type AttachmentReference, checkContentType, checkField } from './protocol/header.js';
import { ignore } from './protocol/waiting.js';
import { type CallOptions, path } from './rest.js';
import type { Session } from './session.js';

/**
 * A file, or data with a name. Bytes are not copied, so leave them as they are until the send has its answer.
 * A stream can be read only once, so a broken upload of one is not repeated.
 */
export type AttachmentSource = { contentType?: string } & (
  { path: string; name?: string } | { name: string; data: string | Uint8Array | AsyncIterable<Uint8Array> }
);

/** A stream that fails before its turn would end the process. This way, its upload meets the error instead. */
export function deferErrors(source: AttachmentSource): void {
  if ('data' in source && source.data instanceof Readable) source.data.on('error', ignore);
}

export async function upload(
  session: Session,
  source: AttachmentSource,
  signal?: AbortSignal,
): Promise<AttachmentReference> {
  const name = checkField(
    "an attachment's name",
    'path' in source ? (source.name ?? basename(source.path)) : source.name,
  );
  const contentType = checkContentType(
    "an attachment's contentType",
    source.contentType ?? 'application/octet-stream',
  );
  const isRepeatable = 'path' in source || !(Symbol.asyncIterator in Object(source.data));
  let hash = createHash('sha256');
  // Fetch may wrap the error of a body, which would then pass for an outage and be waited out.
  const unreadable = new AbortController();
  const bytes = (): AsyncIterable<Uint8Array> => {
    hash = createHash('sha256');
    return hashing(chunksOf(source), hash, (error) => {
      unreadable.abort(invalid(`attachment ${name}`, `could not be read: ${messageOf(error)}`));
      return unreadable.signal.reason as Error;
    });
  };
  const call = {
    query: { name },
    upload: { contentType, bytes, isRepeatable },
    isSlow: true,
    signal: signal ? AbortSignal.any([signal, unreadable.signal]) : unreadable.signal,
  };
  const stored = await session.call<AttachmentReference>('POST', '/v1/attachments', call);
  if (stored.sha256 !== hash.digest('hex'))
    throw new QuaysideError('corrupted', `${name} was damaged on its way to the gateway`);
  return stored;
}

/** The attachments of messages that the member is entitled to. */
export class Attachments {
  constructor(private readonly session: Session) {}

  /** The stream fails, rather than ends, if the bytes do not match their checksum. */
  async open(messageId: string, index: number, { signal }: CallOptions = {}): Promise<Readable> {
    const call = {
      method: 'GET',
      path: path`/v1/messages/${messageId}/attachments/${index}`,
      isSlow: true,
      signal,
    } as const;
    return Readable.from(verified(await this.session.fetch(call), signal), { objectMode: false });
  }

  async read(messageId: string, index: number, options?: CallOptions): Promise<Buffer> {
    return buffer(await this.open(messageId, index, options));
  }
}

async function* verified(response: Response, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  const brokeOff = (error: unknown): Error =>
    signal?.aborted ? (error as Error) : unavailable('The download broke off', error);
  yield* hashing(response.body ?? [], hash, brokeOff);
  if (response.headers.get('repr-digest') !== `sha-256=:${hash.digest('base64')}:`) {
    throw new QuaysideError('corrupted', 'The attachment does not match its checksum');
  }
}

/** A generator, so that a file is opened only if its upload starts. */
async function* chunksOf(source: AttachmentSource): AsyncGenerator<Uint8Array | string> {
  if ('path' in source) yield* createReadStream(source.path, { highWaterMark: 512 * 1024 });
  else if (typeof source.data === 'string' || ArrayBuffer.isView(source.data)) yield source.data;
  else yield* source.data;
}

async function* hashing(
  chunks: AsyncIterable<Uint8Array | string> | Uint8Array[],
  hash: Hash,
  explain: (error: unknown) => Error,
): AsyncGenerator<Uint8Array> {
  try {
    for await (const chunk of chunks) {
      hash.update(chunk);
      if (chunk.length > 0) yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    }
  } catch (error) {
    throw explain(error);
  }
}
