import type { Reader } from '../../admin-service/registry/view.js';
import type { Sql } from '../../platform/database.js';
import { type Batch, sequencesOf, sliceBatch } from '../../sdk/protocol/batch.js';
import { decodeParcel, encodeParcel } from '../../sdk/protocol/parcel.js';
import { park } from '../delivery/parking.js';
import { loadUnconfirmed } from '../interceptor/due.js';
import { numberedAs } from '../interceptor/plan.js';
import { laneOf, type Submission } from '../interceptor/submission.js';
import { attachmentIds, idsOf, sequenceOf } from '../journal/entry.js';
import { entriesAbout, runsOf } from '../journal/lookup.js';
import { adopt } from './adoption.js';
import { type Cause, listLoss } from './losses.js';
import type { OldQueue, Remains } from './old-queues.js';
import type { Site } from './site.js';

/** Moves what the old queues hold into PostgreSQL. Each step can be repeated, so an interruption does no harm. */
export class Salvage {
  private constructor(
    private readonly site: Site,
    private readonly remains: Remains,
    private readonly known: Record<'channels' | 'members' | 'readers', Set<number>>,
  ) {}

  static async run(site: Site, remains: Remains): Promise<void> {
    const idsIn = async (table: string): Promise<Set<number>> =>
      new Set((await site.database.query<{ id: number }>(`SELECT id FROM ${table}`)).map(({ id }) => id));
    const known = {
      channels: await idsIn('channels'),
      members: await idsIn('members'),
      readers: await idsIn('readers'),
    };
    const salvage = new Salvage(site, remains, known);
    // Readers' queues first: they show which of an owner queue's messages have been published already.
    for (const queue of remains.readerQueues)
      await salvage.drain(queue, (sql, batch, exchange) =>
        salvage.keepPublished(sql, queue, batch, remains.topology.channelOf(exchange)),
      );
    for (const queue of remains.ownerQueues)
      await salvage.drain(queue, (sql, batch) => salvage.keepSubmitted(sql, batch as Submission));
  }

  private drain(
    queue: OldQueue,
    keep: (sql: Sql, batch: Batch, exchange: string) => Promise<void>,
  ): Promise<void> {
    const { database, rabbit } = this.site;
    return rabbit.drain(queue, (parcels) =>
      database.transaction(async (sql) => {
        for (const { bytes, exchange } of parcels)
          for (const batch of decodeParcel<unknown, Batch>(bytes).batches) await keep(sql, batch, exchange);
      }),
    );
  }

  private async keepPublished(sql: Sql, queue: OldQueue, whole: Batch, channelId: number): Promise<void> {
    const cause =
      this.whyStray(channelId, whole) ?? (this.known.readers.has(queue.id) ? undefined : 'unknown-reader');
    const reader = this.site.view.reader(queue.id);
    if (cause) return this.giveUp(sql, channelId, whole, cause, reader);
    // A subscription that had ended by the backup has had its backlog discarded.
    if (!reader) return;
    for (const batch of attachmentIds(whole.headers) ? singly(whole) : [whole]) {
      if (await isPassed(sql, reader, batch)) continue;
      if (await lacksAttachments(sql, batch)) {
        await this.giveUp(sql, channelId, batch, 'attachment-gone', reader);
        continue;
      }
      await adopt(sql, this.site, channelId, batch);
      await parkFor(sql, [reader], batch);
    }
  }

  private async keepSubmitted(sql: Sql, submission: Submission): Promise<void> {
    const { view } = this.site;
    const { channelId } = submission;
    const cause = this.whyStray(channelId, submission);
    if (cause) return this.giveUp(sql, channelId, submission, cause);
    const span = { ...submission, count: submission.sizes.length };
    for (const { entry, number, count } of runsOf(await entriesAbout(sql, [span]), span)) {
      const run = sliceBatch(submission, number - span.number, number - span.number + count);
      if (!entry) {
        await this.keepUndecided(sql, channelId, run);
        continue;
      }
      // They were numbered, but may not have reached every reader's queue. These bytes will do unless a step changed them.
      const first = sequenceOf(entry);
      const offset = number - entry.number;
      const headers = entry.headers.slice(offset, offset + count);
      if (first === undefined || headers.some(({ marks }) => marks?.transformed)) continue;
      await parkFor(
        sql,
        view.readersOf(channelId),
        numberedAs({ ...run, headers, sentAt: entry.sentAt }, first + offset),
      );
    }
  }

  /** The interceptor would pass over messages that a later one of their stream has overtaken, and tell nobody. */
  private async keepUndecided(sql: Sql, channelId: number, run: Batch): Promise<void> {
    const { stream, number } = run;
    const kept = await sql.query(
      `INSERT INTO salvaged_submissions (lane, stream, number, parcel) SELECT $1, $2, $3, $4
       WHERE NOT EXISTS (SELECT FROM journal WHERE stream = $2 AND number > $3 AND is_arrival) RETURNING 1`,
      [laneOf(this.site.view.channel(channelId)), stream, number, encodeParcel(null, [run])],
    );
    if (kept.length === 0) await this.giveUp(sql, channelId, run, 'verdict-gone');
  }

  private whyStray(channelId: number, { senderId }: Batch): Cause | undefined {
    if (!this.remains.isOfBackup) return 'other-incarnation';
    if (!this.known.members.has(senderId)) return 'unknown-sender';
    return this.known.channels.has(channelId) ? undefined : 'unknown-channel';
  }

  private giveUp(sql: Sql, channelId: number, batch: Batch, cause: Cause, reader?: Reader): Promise<void> {
    const { view } = this.site;
    const isKnown = this.remains.isOfBackup && this.known.channels.has(channelId);
    return listLoss(sql, this.site, {
      channel: isKnown ? view.channel(channelId).name : null,
      sender: batch.sender,
      recipient: isKnown && reader ? view.member(reader.memberId).name : null,
      cause,
      ids: idsOf(batch),
    });
  }
}

/** Pending rows that have their sequence would be forgotten once everything counts as confirmed. */
export async function parkUnconfirmed({ database, view }: Site): Promise<void> {
  const heads = await database.query<{ id: number }>(
    'SELECT DISTINCT channel_id AS id FROM pending WHERE sequence IS NOT NULL',
  );
  for (const { id } of heads) {
    for (const { batch } of await loadUnconfirmed(database, [id]))
      await parkFor(database, view.readersOf(id), batch);
  }
}

async function parkFor(sql: Sql, readers: readonly Reader[], batch: Batch): Promise<void> {
  const parcel = encodeParcel(null, [batch]);
  for (const { readerId } of readers) await park(sql, readerId, sequencesOf(batch), parcel);
}

function singly(batch: Batch): Batch[] {
  return batch.sizes.map((_size, index) => sliceBatch(batch, index, index + 1));
}

async function isPassed(sql: Sql, { readerId }: Reader, batch: Batch): Promise<boolean> {
  const rows = await sql.query('SELECT FROM readers WHERE id = $1 AND settled_through >= $2', [
    readerId,
    sequencesOf(batch)[1],
  ]);
  return rows.length > 0;
}

async function lacksAttachments(sql: Sql, { headers }: Batch): Promise<boolean> {
  const ids = attachmentIds(headers);
  if (!ids) return false;
  const stored = await sql.query('SELECT FROM attachments WHERE id = ANY ($1) AND sha256 IS NOT NULL', [ids]);
  return stored.length < new Set(ids).size;
}
