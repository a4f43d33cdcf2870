import type { Sql } from '../../platform/database.js';
import { type Batch, sequencesOf } from '../../sdk/protocol/batch.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { longestEntry } from '../journal/lookup.js';

/** The sequences of a parcel's batches, which follow each other without a gap. */
export function spanOf(batches: Batch[]): Range {
  const ranges = batches.map(sequencesOf);
  return [ranges[0]?.[0] ?? 0, ranges.at(-1)?.[1] ?? 0];
}

/** Keeps a parcel that came early, so that it can be acknowledged and make room for the one before it. */
export async function park(sql: Sql, readerId: number, [first, last]: Range, parcel: Buffer): Promise<void> {
  await sql.query('INSERT INTO parked_parcels VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING', [
    readerId,
    first,
    last,
    parcel,
  ]);
}

export async function lastParked(sql: Sql, readerId: number): Promise<number> {
  const [row] = await sql.query<{ last: number | null }>(
    'SELECT max(last_sequence) AS last FROM parked_parcels WHERE reader_id = $1',
    [readerId],
  );
  return row?.last ?? 0;
}

/** The earliest messages from a sequence on that PostgreSQL has: parked, or kept in the journal. */
export async function findStored(
  sql: Sql,
  channelId: number,
  readerId: number,
  from: number,
): Promise<Batch[]> {
  const [row] = await sql.query<{ parcel: Buffer }>(
    `(SELECT first_sequence, parcel FROM parked_parcels WHERE reader_id = $2 AND last_sequence >= $3
        ORDER BY first_sequence LIMIT 1)
     UNION ALL
     (SELECT sequence, parcel FROM journal WHERE channel_id = $1 AND parcel IS NOT NULL
        AND sequence > $3 - ${longestEntry} AND sequence + count > $3 ORDER BY sequence LIMIT 1)
     ORDER BY first_sequence LIMIT 1`,
    [channelId, readerId, from],
  );
  return row ? decodeParcel<unknown, Batch>(row.parcel).batches : [];
}
