import { createHash } from 'node:crypto';
import type { Member } from '../admin-service/registry/entities.js';
import type { Sql } from '../platform/database.js';
import { randomToken } from '../platform/tokens.js';
import { invalid, QuaysideError } from '../sdk/protocol/errors.js';
import type { AttachmentReference } from '../sdk/protocol/header.js';
import { limits, MiB } from '../sdk/protocol/limits.js';
import { ignore } from '../sdk/protocol/waiting.js';
import type { Allowances } from './intake/allowances.js';

const chunkBytes = MiB;

type Stored = Pick<AttachmentReference, 'id' | 'size' | 'sha256'>;

/** Streams attachments into PostgreSQL and out again, with two chunks in memory at most. */
export class Attachments {
  constructor(
    private readonly sql: Sql,
    private readonly allowances: Allowances,
  ) {}

  /** Durable on return. `announcedSize` lets an upload that cannot succeed be refused before it starts. */
  async store(uploader: Member, source: AsyncIterable<Buffer>, announcedSize = 0): Promise<Stored> {
    const room = await this.allowances.storageLeft(uploader);
    const checkSize = (size: number): void => {
      if (size > limits.attachmentBytes) {
        throw invalid('attachment', `must not be larger than ${limits.attachmentBytes} bytes`, 'too_large');
      }
      if (size > room) throw this.allowances.storageError(uploader);
    };
    checkSize(announcedSize);
    const id = randomToken(16);
    await this.sql.query('INSERT INTO attachments (id, uploader_id) VALUES ($1, $2)', [id, uploader.id]);
    try {
      const stored = await this.write(id, source, checkSize);
      // Other uploads may have taken the room meanwhile.
      if ((await this.allowances.storageLeft(uploader)) < 0) throw this.allowances.storageError(uploader);
      await this.sql.query('UPDATE attachments SET sha256 = $2, used_at = now() WHERE id = $1', [
        id,
        stored.sha256,
      ]);
      return stored;
    } catch (error) {
      await this.remove([id]);
      throw error;
    }
  }

  /** For uploads that no message will refer to. If this fails, retention removes them later. */
  async remove(ids: string[]): Promise<void> {
    if (ids.length > 0)
      await this.sql.query('DELETE FROM attachments WHERE id = ANY ($1)', [ids]).catch(ignore);
  }

  /** Throws, instead of yielding the last chunk, if the bytes no longer match their checksum. */
  async *read({ id, size, sha256 }: Stored): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    let ahead = this.readChunk(id, 0);
    for (let place = 1, left = size; left > 0; place++) {
      const chunk = await ahead;
      left -= chunk?.length ?? 0;
      if (left > 0) ahead = this.readChunk(id, place);
      if (chunk) hash.update(chunk);
      if (!chunk || (left <= 0 && hash.digest('hex') !== sha256)) {
        throw new QuaysideError('corrupted', 'The stored attachment does not match its checksum');
      }
      yield chunk;
    }
  }

  private readChunk(id: string, place: number): Promise<Buffer | undefined> {
    const chunk = this.sql
      .query<{ bytes: Buffer }>(
        'SELECT bytes FROM attachment_chunks WHERE attachment_id = $1 AND place = $2',
        [id, place],
      )
      .then(([row]) => row?.bytes);
    // A chunk that was read ahead is never awaited if the download stops.
    chunk.catch(ignore);
    return chunk;
  }

  private async write(
    id: string,
    source: AsyncIterable<Buffer>,
    checkSize: (size: number) => void,
  ): Promise<Stored> {
    const hash = createHash('sha256');
    let size = 0;
    let place = 0;
    let writing: Promise<unknown> = Promise.resolve();
    for await (const chunk of inChunks(source)) {
      checkSize((size += chunk.length));
      hash.update(chunk);
      await writing;
      writing = this.sql.query(
        `WITH chunk AS (INSERT INTO attachment_chunks VALUES ($1, $2, $3))
         UPDATE attachments SET size = $4, used_at = now() WHERE id = $1`,
        [id, place++, chunk, size],
      );
      writing.catch(ignore);
    }
    await writing;
    return { id, size, sha256: hash.digest('hex') };
  }
}

async function* inChunks(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of source) {
    pieces.push(piece);
    size += piece.length;
    if (size < chunkBytes) continue;
    yield Buffer.concat(pieces);
    pieces = [];
    size = 0;
  }
  if (size > 0) yield Buffer.concat(pieces);
}
