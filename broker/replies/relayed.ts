import type { Database, Sql } from '../../platform/database.js';
import { type Batch, sliceBatch } from '../../sdk/protocol/batch.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import { insertPending } from '../journal/pending.js';

/** Replies for callers who wait. They have no sequence, and their journal entry keeps them until they are disposed of. */
export interface Relayed {
  channelId: number;
  batch: Batch;
}

export interface Disposal extends Relayed {
  /** The places in the batch of those that no caller has taken. */
  untaken: number[];
}

const isKept = `status = 'relayed' AND parcel IS NOT NULL`;

export async function loadRelayed(sql: Sql, lane: number): Promise<Relayed[]> {
  const rows = await sql.query<{ channelId: number; parcel: Buffer }>(
    `SELECT channel_id AS "channelId", parcel FROM journal JOIN channel_heads USING (channel_id)
     WHERE ${isKept} AND lane = $1 ORDER BY position`,
    [lane],
  );
  return rows.flatMap(({ channelId, parcel }) =>
    decodeParcel<null, Batch>(parcel).batches.map((batch) => ({ channelId, batch })),
  );
}

/** Lets go of replies, and has those that nobody took published in their mailbox; once, even if two gateways try. */
export async function dispose(database: Database, disposals: Disposal[]): Promise<void> {
  if (disposals.every(({ untaken }) => untaken.length === 0)) {
    await letGo(database, disposals);
    return;
  }
  await database.transaction(async (sql) => {
    const waiting = (await letGo(sql, disposals)).flatMap(({ channelId, batch, untaken }) =>
      untaken
        .toSorted((a, b) => a - b)
        .map((index) => ({ channelId, batch: sliceBatch(batch, index, index + 1) })),
    );
    await insertPending(
      sql,
      waiting.map((reply) => ({ ...reply, approved: true, dueInSeconds: 0, stage: 'numbering' })),
    );
  });
}

async function letGo(sql: Sql, disposals: Disposal[]): Promise<Disposal[]> {
  const rows = await sql.query<{ place: number }>(
    `UPDATE journal SET parcel = NULL
     FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS run (stream, number, place)
     WHERE journal.stream = run.stream COLLATE "C" AND journal.number = run.number AND ${isKept} RETURNING place`,
    [disposals.map(({ batch }) => batch.stream), disposals.map(({ batch }) => batch.number)],
  );
  const places = new Set(rows.map(({ place }) => place));
  return disposals.filter((_disposal, index) => places.has(index + 1));
}
