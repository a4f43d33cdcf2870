import { onlyRow, type Sql } from '../../platform/database.js';

/** An entry has the time at which its transaction began, so times run with positions only to within this. */
export const disorderMs = 20_000;

/**
 * About the first position of the journal at or after a time. It halves its way along the primary key,
 * because an index by time alone would cost every message.
 */
export async function positionAt(sql: Sql, time: number): Promise<number> {
  const rows = await sql.query<{ position: number }>(
    `WITH RECURSIVE search (low, high) AS (
       SELECT coalesce(min(position), 0), coalesce(max(position) + 1, 0) FROM journal
       UNION ALL
       SELECT CASE WHEN is_early THEN middle + 1 ELSE low END, CASE WHEN is_early THEN high ELSE middle END
       FROM search, LATERAL (SELECT (low + high) / 2 AS middle) AS half,
         LATERAL (SELECT recorded_at < to_timestamp($1 / 1000.0) AS is_early FROM journal
           WHERE position >= middle ORDER BY position LIMIT 1) AS probe
       WHERE low < high)
     SELECT max(low) AS position FROM search`,
    [time],
  );
  return onlyRow(rows).position;
}

/** One beyond the last position, and the database's time. */
export async function journalEnd(sql: Sql): Promise<{ end: number; now: Date }> {
  return onlyRow(await sql.query('SELECT coalesce(max(position), 0) + 1 AS end, now() FROM journal'));
}
