/* The search index has a row for each different key in a run. It holds hashes, so a hit is checked in the headers. */
import type { Sql } from '../../platform/database.js';
import { messageId } from '../../sdk/protocol/batch.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Host } from '../built-in.js';
import { isPublication, longestRun, type Run, runColumns, type RunWithHeaders, withHeaders } from './runs.js';

export interface Hit {
  id: string;
  /** Orders hits, for paging. */
  position: number;
}

export const correlationKey = (correlationId: string): string => `correlation ${correlationId}`;
export const copyKey = (originalId: string): string => `copy ${originalId}`;

export async function indexKeys(sql: Sql, runs: RunWithHeaders[]): Promise<void> {
  const rows = runs
    .filter((run) => run.isFirst || isPublication(run))
    .map(({ position, headers }) => ({ position, keys: [...new Set(headers)].flatMap(keysOf) }))
    .filter(({ keys }) => keys.length > 0);
  if (rows.length === 0) return;
  await sql.query(
    `INSERT INTO tracking_keys (hash, run)
     SELECT DISTINCT hashtextextended(key, 0), position
     FROM json_to_recordset($1) AS run (position bigint, keys text[]), unnest(keys) AS key`,
    [JSON.stringify(rows)],
  );
}

/** The runs that have a key and meet a condition, whose values are numbered from $4. */
export async function runsWithKey(
  host: Host,
  sql: Sql,
  { key, fromRun, take }: { key: string; fromRun: number; take: number },
  condition: string,
  ...values: unknown[]
): Promise<RunWithHeaders[]> {
  const runs = await sql.query<Run>(
    `SELECT ${runColumns} FROM tracking_keys AS key JOIN tracking_runs AS run ON position = key.run
     WHERE hash = hashtextextended($1, 0) AND key.run >= $2 AND ${condition} ORDER BY key.run LIMIT $3`,
    [key, fromRun, take, ...values],
  );
  return withHeaders(host, sql, runs);
}

/** Up to `take` messages after a position; if `among` is given, only those of that sender or those channels. */
export async function findMessages(
  host: Host,
  key: string,
  { after, take }: { after: number; take: number },
  among?: { senderId: number; channelIds: number[] },
): Promise<Hit[]> {
  const hits: Hit[] = [];
  const condition = 'is_first AND ($4::integer IS NULL OR sender_id = $4 OR channel_id = ANY ($5))';
  for (let fromRun = Math.floor(after / longestRun); hits.length < take;) {
    const page = { key, fromRun, take: 50 };
    const runs = await runsWithKey(host, host.database, page, condition, among?.senderId, among?.channelIds);
    for (const run of runs) {
      run.headers.forEach((header, index) => {
        const position = run.position * longestRun + index;
        if (position > after && keysOf(header).includes(key))
          hits.push({ id: messageId(run, index), position });
      });
      fromRun = run.position + 1;
    }
    if (runs.length < page.take) break;
  }
  return hits.slice(0, take);
}

function keysOf({ correlationId, marks }: Header): string[] {
  const keys = correlationId === undefined ? [] : [correlationKey(correlationId)];
  return marks?.via?.id === undefined ? keys : [...keys, copyKey(marks.via.id)];
}
