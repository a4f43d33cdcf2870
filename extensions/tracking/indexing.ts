import { onlyRow, type Sql } from '../../platform/database.js';
import type { Host } from '../built-in.js';
import { Audience } from './audience.js';
import { openConditions } from './conditions.js';
import { indexKeys } from './keys.js';
import { watchReaders } from './observing.js';
import { creditReplies, followMailboxes } from './replies.js';
import { askForReview } from './review.js';
import { isPublication, type Run, runColumns, withHeaders } from './runs.js';
import { conditionsByRule } from './terms.js';
import { inTurn } from './turns.js';

/** Bounds a transaction. A condition costs several times what a message does. */
const batch = { runs: 500, weight: 20_000, weightOfCondition: 8 };

/** Takes in every verdict that was committed before the call. */
export async function indexAll(host: Host, signal?: AbortSignal): Promise<void> {
  const { database } = host;
  const { last } = onlyRow(
    await database.query<{ last: number | null }>(
      'SELECT max(position) AS last FROM tracking_runs WHERE NOT is_indexed',
    ),
  );
  while (last !== null && (await inTurn(database, signal, (sql) => indexRuns(host, sql, last))));
}

/** Does all that follows from some of the runs up to a position, oldest first. Returns whether there may be more. */
async function indexRuns(host: Host, sql: Sql, through: number): Promise<boolean> {
  const taken = await takeRuns(sql, through);
  if (taken.length === 0) return false;
  await host.directory.catchUp();
  const runs = await withHeaders(host, sql, taken);
  const published = runs.filter(isPublication);
  const audience = await Audience.load(host, sql, runs);
  const conditions = published.flatMap((run) =>
    (run.rules ?? []).flatMap((rule) => conditionsByRule(host, rule, run, audience.recipientsOf(run))),
  );

  await indexKeys(sql, runs);
  await watchReaders(sql, audience.readers);
  await openConditions(sql, conditions);
  await askForReview(
    sql,
    published.filter(({ isFirst }) => !isFirst),
  );
  await creditReplies(host, sql, runs, audience);

  const senders = runs.filter(({ channelId }) => !host.directory.channelName(channelId).startsWith('@'));
  const mayGetReplies = [
    ...senders.map(({ senderId }) => senderId),
    ...conditions.map(({ watcherId }) => watcherId),
  ];
  await followMailboxes(host, sql, mayGetReplies, new Date(Math.min(...runs.map(({ at }) => at.getTime()))));
  return true;
}

function takeRuns(sql: Sql, through: number): Promise<Run[]> {
  const weight = `count * (1 + ${batch.weightOfCondition} * coalesce(json_array_length(rules), 0))`;
  return sql.query(
    `WITH taken AS (
       UPDATE tracking_runs AS run SET is_indexed = true
       WHERE position = ANY (ARRAY(
         SELECT position FROM (
           SELECT position, sum(${weight}) OVER (ORDER BY position) - ${weight} AS before FROM tracking_runs
           WHERE NOT is_indexed AND position <= $1 ORDER BY position LIMIT ${batch.runs}) AS waiting
         WHERE before < ${batch.weight}))
       RETURNING ${runColumns})
     SELECT * FROM taken ORDER BY position`,
    [through],
  );
}
