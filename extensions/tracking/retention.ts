import type { Sql } from '../../platform/database.js';

/** As long as the journal, which has the messages' headers. */
const cutOff = `now() - interval '30 days'`;
const rowsPerStatement = 2000;

const statements = [
  `DELETE FROM tracking_conditions WHERE id IN (
     SELECT id FROM tracking_conditions WHERE ended_at < ${cutOff} LIMIT ${rowsPerStatement}) RETURNING 1`,

  // A run stays while one of its messages is undelivered or has an open condition. It may have a key for each.
  `WITH removed AS (
     DELETE FROM tracking_runs WHERE position IN (
       SELECT position FROM tracking_runs AS run WHERE at < ${cutOff} AND is_indexed
         AND NOT EXISTS (SELECT FROM tracking_cursors WHERE channel_id = run.channel_id
           AND (settled -> 0 ->> 1)::bigint < run.sequence + run.count - 1)
         AND NOT EXISTS (SELECT FROM tracking_conditions WHERE status = 'open' AND stream = run.stream
           AND number >= run.number AND number < run.number + run.count)
       ORDER BY at LIMIT 200)
     RETURNING position),
   keys AS (DELETE FROM tracking_keys WHERE run = ANY (ARRAY(SELECT position FROM removed)))
   SELECT FROM removed`,

  `DELETE FROM tracking_sightings WHERE (reader_id, kind, last) IN (
     SELECT reader_id, kind, last FROM tracking_sightings WHERE at < ${cutOff} LIMIT ${rowsPerStatement}) RETURNING 1`,

  `DELETE FROM tracking_mailboxes WHERE needed_at < ${cutOff}
     AND NOT EXISTS (SELECT FROM tracking_conditions WHERE watcher_id = member_id AND status = 'open') RETURNING 1`,
];

export async function removeOld(sql: Sql, signal?: AbortSignal): Promise<void> {
  for (const statement of statements) {
    while (!signal?.aborted && (await sql.query(statement)).length > 0);
  }
}
