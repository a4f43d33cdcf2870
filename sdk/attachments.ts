import { createHash, type Hash, randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { SecretAttachment } from './encryption.js';
import { encryptedAttachmentType } from './protocol/encrypted.js';
import { invalid, messageOf, QuaysideError, unavailable } from './protocol/errors.js';
import { type AttachmentReference, checkContentType, checkField } from './protocol/header.js';
import { ignore } from './protocol/waiting.js';
import { type CallOptions, path } from './rest.js';
import type { Session } from './session.js';
import { decryptStream, encryptStream, plaintextSize } from './stream-cipher.js';

/**
 * A file, or data with a name. Bytes are not copied, so leave them as they are until the send has its answer.
 * A stream can be read only once, so a broken upload of one is not repeated.
 */
export type AttachmentSource = { contentType?: string } & (
  { path: string; name?: string } | { name: string; data: string | Uint8Array | AsyncIterable<Uint8Array> }
);

/** What a message says of an attachment, which counts for more than what the download says of itself. */
export interface AttachmentSeal {
  /** Of the bytes as they are stored. */
  sha256: string;
  secret?: SecretAttachment;
}

type Chunks = AsyncIterable<Uint8Array>;

/** A stream that fails before its turn would end the process. This way, its upload meets the error instead. */
export function deferErrors(source: AttachmentSource): void {
  if ('data' in source && source.data instanceof Readable) source.data.on('error', ignore);
}

export function isRepeatable(source: AttachmentSource): boolean {
  return 'path' in source || !(Symbol.asyncIterator in Object(source.data));
}

export async function upload(
  session: Session,
  source: AttachmentSource,
  signal?: AbortSignal,
): Promise<AttachmentReference> {
  return store(session, source, labelOf(source), () => chunksOf(source), signal);
}

/** The gateway learns neither its name nor its type. */
export async function uploadEncrypted(
  session: Session,
  source: AttachmentSource,
  signal?: AbortSignal,
): Promise<{ reference: AttachmentReference; secret: SecretAttachment }> {
  const label = labelOf(source);
  let latest = { key: Buffer.alloc(0), hash: createHash('sha256') };
  const encrypted = (): Chunks => {
    // A key for each attempt, since a file may change between two, and a nonce must never serve for other bytes.
    latest = { key: randomBytes(32), hash: createHash('sha256') };
    return encryptStream(latest.key, hashing(chunksOf(source), latest.hash));
  };
  const disguise = { name: 'encrypted', contentType: encryptedAttachmentType };
  const reference = await store(session, source, disguise, encrypted, signal);
  const size = plaintextSize(reference.size);
  const secret = { ...label, size, sha256: latest.hash.digest('hex'), key: latest.key.toString('base64url') };
  return { reference, secret };
}

function labelOf(source: AttachmentSource): Pick<AttachmentReference, 'name' | 'contentType'> {
  const name = 'path' in source ? (source.name ?? basename(source.path)) : source.name;
  const contentType = source.contentType ?? 'application/octet-stream';
  return {
    name: checkField("an attachment's name", name),
    contentType: checkContentType("an attachment's contentType", contentType),
  };
}

async function store(
  session: Session,
  source: AttachmentSource,
  storedAs: ReturnType<typeof labelOf>,
  chunks: () => Chunks,
  signal?: AbortSignal,
): Promise<AttachmentReference> {
  const { name } = labelOf(source);
  let hash = createHash('sha256');
  // Fetch may wrap the error of a body, which would then pass for an outage and be waited out.
  const unreadable = new AbortController();
  const bytes = (): Chunks => {
    hash = createHash('sha256');
    return hashing(chunks(), hash, (error) => {
      unreadable.abort(invalid(`attachment ${name}`, `could not be read: ${messageOf(error)}`));
      return unreadable.signal.reason as Error;
    });
  };
  const call = {
    query: { name: storedAs.name },
    upload: { contentType: storedAs.contentType, bytes, isRepeatable: isRepeatable(source) },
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

  /** The stream fails, rather than ends, if the bytes do not match their checksum. To have them decrypted, ask the message instead. */
  async open(
    messageId: string,
    index: number,
    { signal }: CallOptions = {},
    seal?: AttachmentSeal,
  ): Promise<Readable> {
    const call = {
      method: 'GET',
      path: path`/v1/messages/${messageId}/attachments/${index}`,
      isSlow: true,
      signal,
    } as const;
    const response = await this.session.fetch(call);
    const [, announced = ''] = response.headers.get('repr-digest')?.split(':') ?? [];
    const sha256 = seal?.sha256 ?? Buffer.from(announced, 'base64').toString('hex');
    const brokeOff = (error: unknown): unknown =>
      signal?.aborted ? error : unavailable('The download broke off', error);
    const stored = verified(response.body ?? [], sha256, brokeOff);
    const secret = seal?.secret;
    const plain = secret
      ? verified(decryptStream(Buffer.from(secret.key, 'base64url'), stored), secret.sha256)
      : stored;
    return Readable.from(plain, { objectMode: false });
  }

  async read(
    messageId: string,
    index: number,
    options?: CallOptions,
    seal?: AttachmentSeal,
  ): Promise<Buffer> {
    return buffer(await this.open(messageId, index, options, seal));
  }
}

async function* verified(
  chunks: Chunks | never[],
  sha256: string,
  explain?: (error: unknown) => unknown,
): Chunks {
  const hash = createHash('sha256');
  yield* hashing(chunks, hash, explain);
  if (hash.digest('hex') !== sha256)
    throw new QuaysideError('corrupted', 'The attachment does not match its checksum');
}

/** A generator, so that a file is opened only if its upload starts. */
async function* chunksOf(source: AttachmentSource): Chunks {
  const given = 'path' in source ? createReadStream(source.path, { highWaterMark: 512 * 1024 }) : source.data;
  const chunks = typeof given === 'string' || ArrayBuffer.isView(given) ? [given] : given;
  for await (const chunk of chunks as AsyncIterable<Uint8Array | string>)
    yield typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
}

async function* hashing(
  chunks: Chunks | never[],
  hash: Hash,
  explain = (error: unknown): unknown => error,
): Chunks {
  try {
    for await (const chunk of chunks) {
      hash.update(chunk);
      if (chunk.length > 0) yield chunk;
    }
  } catch (error) {
    throw explain(error);
  }
}
