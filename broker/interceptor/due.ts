import type { Sql } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { limits, MiB } from '../../sdk/protocol/limits.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import { isReplay, longestEntry } from '../journal/lookup.js';
import {
  isArriving,
  pendingColumns,
  type PendingRow,
  type PendingStage,
  stampsOf,
} from '../journal/pending.js';

interface Progress {
  stage: PendingStage;
  enabledId: number | null;
  priority: number;
  /** An extension has passed them on, and the journal has nothing about them yet. */
  isNew: boolean;
  /** An earlier message of their sender has gone back to the owner. */
  isBehind: boolean;
}

/** Pending rows, joined into a batch. */
export interface Release extends Progress {
  channelId: number;
  positions: number[];
  batch: Batch;
}

type Row = PendingRow & Progress & { body: Buffer };

const columns = `${pendingColumns}, body, stage, enabled_id AS "enabledId", priority,
  ${isArriving} AND held_by IS NULL AS "isNew",
  EXISTS (SELECT FROM pending AS earlier WHERE channel_id = pending.channel_id AND sender_id = pending.sender_id
    AND position < pending.position AND due_at IS NULL) AS "isBehind"`;

/** A lane's next rows whose time has come: so many, or a few megabytes. */
export async function loadDue(sql: Sql, lane: number, most: number): Promise<Release[]> {
  // Mailboxes share a lane, and have no priorities.
  const [ofLane, order] =
    lane > 0
      ? ['channel_id = $1', 'priority DESC, not_before, position']
      : ['channel_id IN (SELECT channel_id FROM channel_heads WHERE lane = $1)', 'position'];
  const rows = await sql.query<Row>(
    `SELECT ${columns} FROM pending WHERE position = ANY (ARRAY(
       SELECT position FROM (
         SELECT position, sum(size) OVER (ORDER BY ${order}) - size AS before FROM (
           SELECT position, priority, not_before, length(body) AS size FROM pending
           WHERE ${ofLane} AND due_at <= now() AND sequence IS NULL ORDER BY ${order} LIMIT $2) AS next
       ) AS due WHERE before < ${4 * MiB})) ORDER BY ${order}`,
    [lane, Math.min(most, limits.batchMessages)],
  );
  return join(rows);
}

/**
 * What an earlier interceptor numbered, but did not see confirmed, as far as PostgreSQL has it. What the journal
 * has kept comes first, since a pending row holds the message as it was before any step changed it.
 */
export async function loadUnconfirmed(
  sql: Sql,
  channelIds: number[],
): Promise<Pick<Release, 'channelId' | 'batch'>[]> {
  const kept = await sql.query<{ channelId: number; parcel: Buffer }>(
    `SELECT channel_id AS "channelId", parcel FROM journal JOIN channel_heads USING (channel_id)
     WHERE channel_id = ANY ($1) AND parcel IS NOT NULL AND sequence > confirmed_through - ${longestEntry}
       AND sequence + count - 1 > confirmed_through ORDER BY channel_id, sequence`,
    [channelIds],
  );
  const rows = await sql.query<Row>(
    `SELECT ${columns} FROM pending WHERE channel_id = ANY ($1) AND sequence IS NOT NULL
     ORDER BY channel_id, sequence`,
    [channelIds],
  );
  const fromJournal = kept.flatMap(({ channelId, parcel }) =>
    decodeParcel<null, Batch>(parcel).batches.map((batch) => ({ channelId, batch })),
  );
  return [...fromJournal, ...join(rows)];
}

function join(rows: Row[]): Release[] {
  const runs: { first: Row; rows: Row[]; bytes: number }[] = [];
  for (const row of rows) {
    const run = runs.at(-1);
    if (run && continues(run.first, run.rows.length, row) && run.bytes + row.size <= limits.parcelBytes) {
      run.rows.push(row);
      run.bytes += row.size;
    } else {
      runs.push({ first: row, rows: [row], bytes: row.size });
    }
  }
  return runs.map(({ first, rows }) => ({
    channelId: first.channelId,
    stage: first.stage,
    enabledId: first.enabledId,
    priority: first.priority,
    isNew: first.isNew,
    isBehind: first.isBehind,
    positions: rows.map(({ position }) => position),
    batch: {
      ...stampsOf(first),
      headers: rows.map(({ header }) => header),
      sizes: rows.map(({ size }) => size),
      bodies: Buffer.concat(rows.map(({ body }) => body)),
    },
  }));
}

const shared = [
  'stream',
  'sentAt',
  'redrivenTo',
  'stage',
  'enabledId',
  'priority',
  'isNew',
  'isBehind',
] as const;

function continues(first: Row, length: number, row: Row): boolean {
  return (
    shared.every((field) => row[field] === first[field]) &&
    isReplay(row.header) === isReplay(first.header) &&
    row.number === first.number + length &&
    row.sequence === (first.sequence === null ? null : first.sequence + length)
  );
}
