import { onlyRow, type Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import type { Rates } from '../../sdk/protocol/api/overview.js';
import type { Core } from '../core.js';
import { disorderMs, journalEnd, positionAt } from './journal-time.js';
import { scopeOf } from './scope.js';
import { stepMs, type Verdicts, verdictsSql } from './verdicts.js';

const mostEntries = 200_000;

/** Of the caller's own messages and those on its channels. The journal has them, so every gateway says the same. */
export async function readRates({ database }: Core, caller: Caller, seconds: number): Promise<Rates> {
  const { end, now } = await journalEnd(database);
  const last = Math.floor(now.getTime() / stepMs);
  let first = last - Math.ceil((1000 * seconds) / stepMs);
  const start = await positionAt(database, first * stepMs - disorderMs);
  const summed = caller.isAdministrator ? await loadSummed(database, start) : { through: 0, verdicts: [] };
  let from = Math.max(start, summed.through + 1);
  if (end - from > mostEntries) {
    from = end - mostEntries;
    const [oldest] = await database.query<{ at: Date }>(
      'SELECT recorded_at AS at FROM journal WHERE position >= $1 ORDER BY position LIMIT 1',
      [from],
    );
    first = Math.max(first, Math.ceil((oldest?.at ?? now).getTime() / stepMs));
  }
  const rest = await database.query<Verdicts>(
    verdictsSql(`position >= $2 AND position < $3
      AND ($1::integer IS NULL OR sender_id = $1 OR channel_id IN (SELECT id FROM channels WHERE owner_id = $1))`),
    [scopeOf(caller), from, end],
  );
  const steps = Array.from({ length: last - first }, (_, index) => {
    return { at: new Date((first + index + 1) * stepMs).toISOString(), published: 0, held: 0, rejected: 0 };
  });
  for (const verdicts of [...summed.verdicts, ...rest]) {
    const step = steps[verdicts.step - first];
    for (const status of ['published', 'held', 'rejected'] as const)
      if (step) step[status] += verdicts[status];
  }
  return { steps };
}

/** Everyone's verdicts in the indexed stretches that reach a position or beyond; nothing, if one lacks its sums. */
async function loadSummed(sql: Sql, start: number): Promise<{ through: number; verdicts: Verdicts[] }> {
  const rows = await sql.query<{ through: number; verdicts: Verdicts[]; isWhole: boolean | null }>(
    `WITH stretches AS (SELECT last, verdicts FROM journal_stretches
       WHERE last >= $1 AND first >= coalesce((SELECT max(first) FROM journal_stretches WHERE first <= $1), 0))
     SELECT max(last) AS through, bool_and(verdicts IS NOT NULL) AS "isWhole", (
       SELECT coalesce(json_agg(steps), '[]') FROM (
         SELECT step, sum(published) AS published, sum(held) AS held, sum(rejected) AS rejected
         FROM stretches, jsonb_to_recordset(verdicts) AS (step bigint, published integer, held integer, rejected integer)
         GROUP BY step) AS steps) AS verdicts
     FROM stretches`,
    [start],
  );
  const { isWhole, ...summed } = onlyRow(rows);
  return isWhole ? summed : { through: 0, verdicts: [] };
}
