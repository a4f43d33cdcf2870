import type { Sql } from '../../platform/database.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Chained } from './events.js';
import type { StoredContents } from './manifest.js';

export interface StoredRecord {
  position: number;
  record: Chained;
  hash: string;
  checkpoint: string | null;
  contents?: StoredContents & {
    eventId: number;
    /** Who owned the channel when the record was made. */
    ownerId: number;
    /** The position of the latest record that accounts for an erasure here. */
    lastErasure: number | null;
    bodies: Buffer | null;
    reason: string | null;
  };
}

type Row = Omit<StoredRecord, 'record' | 'contents'> & { record: string } & (
    NonNullable<StoredRecord['contents']> | { manifest: null }
  );

/** The channel's owner. It gets the bodies and guarded reasons of the time during which it has been that. */
export interface Viewer {
  ownerId: number;
  wantsBodies: boolean;
}

export interface Selection {
  trailId: number;
  positions: Range;
  /** Only records that have all of these. */
  terms?: string[];
  viewer?: Viewer;
  order?: 'ASC' | 'DESC';
}

/** The first records of a selection: a hundred, or a few megabytes. None only if there is none. */
export async function loadRecords(
  sql: Sql,
  { trailId, positions: [first, last], terms = [], viewer, order = 'ASC' }: Selection,
): Promise<StoredRecord[]> {
  // PostgreSQL does not carry a range across a join, so each table is told.
  const having = terms.map(
    (_term, index) => `AND EXISTS (SELECT FROM audit_terms WHERE trail_id = $1 AND term = $${6 + index}
      AND position BETWEEN $2 AND $3 AND position = records.position)`,
  );
  const rows = await sql.query<Row>(
    `SELECT position, record, hash, checkpoint, event_id AS "eventId", owner_id AS "ownerId", manifest, erased,
       last_erasure AS "lastErasure", bodies IS NOT NULL AS "hasBodies", CASE WHEN owner_id = $4 AND $5 THEN bodies END AS bodies,
       CASE WHEN owner_id = $4 THEN reason END AS reason
     FROM (
       SELECT *, sum(bytes) OVER (ORDER BY position ${order}) - bytes AS before
       FROM (
         SELECT * FROM audit_records AS records WHERE trail_id = $1 AND position BETWEEN $2 AND $3 ${having.join(' ')}
         ORDER BY position ${order} LIMIT 100) AS records
       LEFT JOIN audit_contents USING (event_id),
       LATERAL (SELECT octet_length(record) + coalesce(8 * length(manifest), 0)
         + coalesce(CASE WHEN owner_id = $4 AND $5 THEN length(bodies) END, 0) AS bytes) AS size) AS sized
     WHERE before < ${2 * MiB} ORDER BY position ${order}`,
    [trailId, first, last, viewer?.ownerId, viewer?.wantsBodies, ...terms],
  );
  return rows.map(({ position, record, hash, checkpoint, ...contents }) => ({
    position,
    record: JSON.parse(record) as Chained,
    hash,
    checkpoint,
    contents: contents.manifest ? contents : undefined,
  }));
}
