import type { Sql } from '../../platform/database.js';
import { idempotencyKeyDays } from '../interceptor/precedents.js';
import { isReplaySql, longestEntry } from '../journal/lookup.js';

const rowsPerStatement = 2000;
/** Idempotency keys find their outcome in the journal, so it cannot be kept for less. */
const trackingAge = `interval '${idempotencyKeyDays} days'`;

/** Whether every present reader has passed the messages of `journal`. */
const passedByAll = `NOT EXISTS (SELECT FROM readers WHERE channel_id = journal.channel_id AND ended_at IS NULL
  AND settled_through < journal.sequence + journal.count - 1)`;

/** Takes rows out of the history. They are then removed like any other, and their attachments with them. */
function release(rows: string): string {
  return `
    WITH released AS (
      UPDATE journal SET keep_until = NULL WHERE position IN (${rows} LIMIT ${rowsPerStatement}) RETURNING attachments),
    unneeded AS (
      UPDATE attachments SET review_at = now() WHERE id IN (SELECT unnest(attachments) FROM released))
    SELECT FROM released`;
}

interface Dependents {
  table: string;
  key: string;
  isOld: string;
  /** Whether a row of `journal` needs the row `dependent`. */
  isNeededBy: string;
  perStatement?: number;
}

/** Removes rows that last as long as a journal entry. Those of the history are looked at only once a month. */
function removeUnneeded({
  table,
  key,
  isOld,
  isNeededBy,
  perStatement = rowsPerStatement,
}: Dependents): string[] {
  const due = `SELECT ${key} FROM ${table} AS dependent WHERE review_at <= now() AND ${isOld}`;
  return [
    `UPDATE ${table} SET review_at = now() + interval '30 days' WHERE (${key}) IN (
       ${due} AND EXISTS (SELECT FROM journal WHERE ${isNeededBy} AND keep_until IS NOT NULL OFFSET 0)
       LIMIT ${rowsPerStatement}) RETURNING 1`,
    `DELETE FROM ${table} WHERE ${isOld} AND (${key}) IN (
       ${due} AND NOT EXISTS (SELECT FROM journal WHERE ${isNeededBy} OFFSET 0) LIMIT ${perStatement}) RETURNING 1`,
  ];
}

const statements = [
  release('SELECT position FROM journal WHERE keep_until <= now()'),

  // The time may have been shortened since. Where history has been disabled, its last setting holds.
  release(`
    SELECT position FROM (
      SELECT DISTINCT ON (channel_id) channel_id, (settings->>'keepSeconds')::bigint AS seconds
      FROM enabled_extensions WHERE name = 'history' ORDER BY channel_id, id DESC) AS terms,
    LATERAL (SELECT position FROM journal WHERE channel_id = terms.channel_id AND keep_until IS NOT NULL
      AND recorded_at <= now() - seconds * interval '1 s' ORDER BY recorded_at LIMIT ${rowsPerStatement}) AS aged`),

  // Nobody can read the history of a destroyed channel.
  release(`
    SELECT position FROM channels, LATERAL (SELECT position FROM journal
      WHERE channel_id = channels.id AND keep_until IS NOT NULL ORDER BY recorded_at LIMIT ${rowsPerStatement}) AS kept
    WHERE ended_at IS NOT NULL AND id IN (SELECT channel_id FROM enabled_extensions WHERE name = 'history')`),

  // Bodies that were kept for the history, or while their queues were on probation. Each may be a megabyte.
  `UPDATE journal SET parcel = NULL WHERE position IN (
     SELECT position FROM journal WHERE parcel IS NOT NULL AND keep_until IS NULL AND status <> 'relayed'
       AND recorded_at < now() - interval '1 minute' AND ${passedByAll} LIMIT 200) RETURNING 1`,

  `DELETE FROM parked_parcels USING readers
   WHERE id = reader_id AND (parked_parcels.last_sequence <= settled_through OR ended_at IS NOT NULL) RETURNING 1`,

  `DELETE FROM webhooks WHERE reader_id = (
     SELECT id FROM webhooks JOIN readers ON id = reader_id WHERE ended_at IS NOT NULL LIMIT 1) RETURNING 1`,

  `DELETE FROM webhook_attempts WHERE (reader_id, number) IN (
     SELECT reader_id, number FROM webhook_attempts WHERE started_at < now() - ${trackingAge}
     LIMIT ${rowsPerStatement}) RETURNING 1`,

  // An entry goes once none of its messages is recent, waiting, undelivered or a dead letter, in any entry.
  // A redrive is part of its message's tracking, and so also stays while that is in the history.
  `DELETE FROM journal WHERE position IN (
     SELECT position FROM journal AS old WHERE keep_until IS NULL AND recorded_at < now() - ${trackingAge}
       AND NOT EXISTS (SELECT FROM journal WHERE stream = old.stream
         AND number > old.number - ${longestEntry} AND number < old.number + old.count AND number + count > old.number
         AND (recorded_at >= now() - ${trackingAge} OR NOT ${passedByAll}
           OR (keep_until IS NOT NULL AND old.redriven_to IS NOT NULL AND NOT ${isReplaySql('old')})
           OR sequence + count - 1 > (SELECT confirmed_through FROM channel_heads WHERE channel_id = journal.channel_id)
           OR EXISTS (SELECT FROM readers JOIN non_deliveries ON reader_id = readers.id
             WHERE readers.channel_id = journal.channel_id AND (status = 'dead-lettered' OR non_deliveries.ended_at >= now() - ${trackingAge})
               AND non_deliveries.sequence BETWEEN journal.sequence AND journal.sequence + journal.count - 1)))
       AND NOT EXISTS (SELECT FROM pending WHERE channel_id = old.channel_id AND stream = old.stream
         AND number BETWEEN old.number AND old.number + old.count - 1)
     ORDER BY recorded_at LIMIT ${rowsPerStatement}) RETURNING 1`,

  ...removeUnneeded({
    table: 'non_deliveries',
    key: 'position',
    isOld: `ended_at < now() - ${trackingAge} AND status <> 'dead-lettered'`,
    isNeededBy: `channel_id = (SELECT channel_id FROM readers WHERE id = dependent.reader_id)
      AND sequence <= dependent.sequence AND sequence > dependent.sequence - ${longestEntry}
      AND sequence + count > dependent.sequence`,
  }),

  // A key no longer guards against duplicates by then, but its message's id depends on it.
  ...removeUnneeded({
    table: 'idempotency_keys',
    key: 'key_hash, message_id',
    isOld: `created_at < now() - ${trackingAge}`,
    isNeededBy: `stream = dependent.stream AND number <= dependent.number
      AND number > dependent.number - ${longestEntry} AND number + count > dependent.number`,
  }),

  ...removeUnneeded({
    table: 'attachments',
    key: 'id',
    isOld: `used_at < now() - interval '1 day'`,
    isNeededBy: `attachments IS NOT NULL AND attachments @> ARRAY[dependent.id] AND status <> 'repeat'`,
    perStatement: 1,
  }),
];

/** Removes what is past its time, a little in each statement, and never anything that is still undelivered. */
export async function removeExpired(sql: Sql, signal?: AbortSignal): Promise<void> {
  for (const statement of statements) {
    while (!signal?.aborted && (await sql.query(statement)).length > 0);
  }
}
