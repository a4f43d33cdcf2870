/*
 * An index on the journal's headers would cost every send. So a chore follows at a distance, and notes which
 * channels, senders, types and correlation ids each stretch has. A search reads what it has not reached in full.
 * It adds up each stretch's verdicts too, for the rates.
 */
import type { Database, Sql } from '../../platform/database.js';
import { KiB } from '../../sdk/protocol/limits.js';
import { idempotencyKeyDays } from '../interceptor/precedents.js';
import { disorderMs } from './journal-time.js';
import { indexedThroughSql } from './search-index.js';
import { verdictsSql } from './verdicts.js';

interface Stretch {
  first: number;
  last: number;
}

const stretchPositions = 1000;
const stretchBytes = 256 * KiB;
/** Once an entry is this old, none can still commit at an earlier position. */
const settlingTime = `interval '${3 * disorderMs} ms'`;
/** By then retention has removed the entries, unless they are history or undelivered. */
const nextReview = `now() + interval '${idempotencyKeyDays + 1} days'`;

/** Begins no further stretch once `patienceMs` have passed. */
export async function indexJournal(
  database: Database,
  patienceMs: number,
  signal?: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline && !signal?.aborted) {
    const done = await database.transaction(async (sql) => {
      await sql.query("SELECT pg_advisory_xact_lock(hashtext('quayside search index'))");
      return [await extend(sql), await review(sql)];
    });
    if (!done.includes(true)) return;
  }
}

async function extend(sql: Sql): Promise<boolean> {
  const [stretch] = await sql.query<Stretch>(
    `INSERT INTO journal_stretches
     SELECT first, (
       SELECT max(position) FROM (
         SELECT position, sum(pg_column_size(headers)) OVER (ORDER BY position) - pg_column_size(headers) AS before
         FROM journal WHERE position >= first AND position < first + ${stretchPositions}) AS sized
       WHERE before < ${stretchBytes}), ${nextReview}
     FROM (SELECT position AS first FROM journal WHERE position > ${indexedThroughSql} ORDER BY position LIMIT 1) AS start
     WHERE (SELECT recorded_at FROM journal WHERE position >= first + ${stretchPositions} ORDER BY position LIMIT 1)
       < now() - ${settlingTime}
     RETURNING first, last`,
  );
  if (!stretch) return false;
  await noteTerms(sql, stretch);
  await sql.query(
    `UPDATE journal_stretches SET verdicts = (
       SELECT coalesce(jsonb_agg(steps), '[]') FROM (${verdictsSql('position BETWEEN $1 AND $2')}) AS steps)
     WHERE first = $1`,
    [stretch.first, stretch.last],
  );
  return true;
}

/** Indexes an old stretch anew, so that the index forgets what the journal has. */
async function review(sql: Sql): Promise<boolean> {
  const [stretch] = await sql.query<Stretch>(
    `UPDATE journal_stretches SET review_at = ${nextReview}, verdicts = NULL
     WHERE first = (SELECT first FROM journal_stretches WHERE review_at <= now() ORDER BY review_at LIMIT 1)
     RETURNING first, last`,
  );
  if (!stretch) return false;
  await sql.query('DELETE FROM journal_terms WHERE stretch = $1', [stretch.first]);
  await noteTerms(sql, stretch);
  await sql.query(
    'DELETE FROM journal_stretches WHERE first = $1 AND NOT EXISTS (SELECT FROM journal_terms WHERE stretch = $1)',
    [stretch.first],
  );
  return true;
}

/** An entry may have a thousand headers, so they are parsed only if their text shows that there is something to find. */
async function noteTerms(sql: Sql, { first, last }: Stretch): Promise<void> {
  await sql.query(
    `WITH entries AS (SELECT channel_id, sender_id, headers FROM journal WHERE position BETWEEN $1 AND $2),
     parties AS (SELECT DISTINCT channel_id, sender_id FROM entries),
     labels AS (
       SELECT DISTINCT channel_id, sender_id, type, "correlationId"
       FROM entries, json_to_recordset(headers) AS (type text, "correlationId" text)
       WHERE headers::text LIKE ANY (ARRAY['%"type"%', '%"correlationId"%']))
     INSERT INTO journal_terms
     SELECT DISTINCT hashtextextended(term, 0), $1::bigint, of_channel, of_sender FROM (
       SELECT 'channel ' || channel_id, 0, 0 FROM parties
       UNION ALL SELECT 'sender ' || sender_id, 0, 0 FROM parties
       UNION ALL SELECT 'type ' || type, 0, 0 FROM labels
       UNION ALL SELECT 'correlation ' || "correlationId", channel_id, sender_id FROM labels
     ) AS terms (term, of_channel, of_sender) WHERE term IS NOT NULL`,
    [first, last],
  );
}
