import type { Sql } from '../../platform/database.js';
import { idempotencyKeyDays } from '../interceptor/precedents.js';
import { longestEntry } from '../journal/lookup.js';

const rowsPerStatement = 2000;
/** Idempotency keys find their outcome in the journal, so it cannot be kept for less. */
const trackingAge = `interval '${idempotencyKeyDays} days'`;

/** Whether every present reader has passed the messages of `journal`. */
const passedByAll = `NOT EXISTS (SELECT FROM readers WHERE channel_id = journal.channel_id AND ended_at IS NULL
  AND settled_through < journal.sequence + journal.count - 1)`;

const statements = [
  // Bodies that were kept while their queues were on probation.
  `UPDATE journal SET parcel = NULL WHERE position IN (
     SELECT position FROM journal WHERE parcel IS NOT NULL AND recorded_at < now() - interval '1 minute'
       AND ${passedByAll} LIMIT ${rowsPerStatement})`,

  `DELETE FROM parked_parcels USING readers
   WHERE id = reader_id AND (parked_parcels.last_sequence <= settled_through OR ended_at IS NOT NULL)`,

  // An entry goes once none of its messages is recent, waiting, undelivered or a dead letter, in any entry.
  `DELETE FROM journal WHERE position IN (
     SELECT position FROM journal AS old WHERE recorded_at < now() - ${trackingAge}
       AND NOT EXISTS (SELECT FROM journal WHERE stream = old.stream
         AND number > old.number - ${longestEntry} AND number < old.number + old.count AND number + count > old.number
         AND (recorded_at >= now() - ${trackingAge} OR NOT ${passedByAll}
           OR sequence + count - 1 > (SELECT confirmed_through FROM channel_heads WHERE channel_id = journal.channel_id)
           OR EXISTS (SELECT FROM readers JOIN non_deliveries ON reader_id = readers.id
             WHERE readers.channel_id = journal.channel_id AND (status = 'dead-lettered' OR non_deliveries.ended_at >= now() - ${trackingAge})
               AND non_deliveries.sequence BETWEEN journal.sequence AND journal.sequence + journal.count - 1)))
       AND NOT EXISTS (SELECT FROM pending WHERE channel_id = old.channel_id AND stream = old.stream
         AND number BETWEEN old.number AND old.number + old.count - 1)
     ORDER BY recorded_at LIMIT ${rowsPerStatement})`,

  `DELETE FROM non_deliveries WHERE position IN (
     SELECT position FROM non_deliveries AS ended JOIN readers ON readers.id = reader_id
     WHERE ended.ended_at < now() - ${trackingAge} AND status <> 'dead-lettered'
       AND NOT EXISTS (SELECT FROM journal WHERE channel_id = readers.channel_id AND sequence <= ended.sequence
         AND sequence > ended.sequence - ${longestEntry} AND sequence + count > ended.sequence)
     LIMIT ${rowsPerStatement})`,

  // A key no longer guards against duplicates by then, but its message's id depends on it.
  `DELETE FROM idempotency_keys WHERE (key_hash, message_id) IN (
     SELECT key_hash, message_id FROM idempotency_keys AS key WHERE created_at < now() - ${trackingAge}
       AND NOT EXISTS (SELECT FROM journal WHERE stream = key.stream AND number <= key.number
         AND number > key.number - ${longestEntry} AND number + count > key.number)
     LIMIT ${rowsPerStatement})`,

  `DELETE FROM attachments WHERE id IN (
     SELECT id FROM attachments WHERE used_at < now() - interval '1 day'
       AND NOT EXISTS (SELECT FROM journal WHERE attachments IS NOT NULL AND attachments @> ARRAY[id] AND status <> 'repeat')
     LIMIT 1) AND used_at < now() - interval '1 day'`,
];

/** Removes what is past its time, a little in each statement, and never anything that is still undelivered. */
export async function removeExpired(sql: Sql, signal?: AbortSignal): Promise<void> {
  for (const statement of statements) {
    while (!signal?.aborted && (await sql.query(`${statement} RETURNING 1`)).length > 0);
  }
}
