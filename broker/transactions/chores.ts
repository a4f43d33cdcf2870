import type { Chore } from '../../extensions/built-in.js';
import type { Sql } from '../../platform/database.js';
import type { Core } from '../core.js';
import { idempotencyKeyDays } from '../interceptor/precedents.js';
import { lapseOf } from './causes.js';
import type { Coordinator } from './coordinator.js';
import { loadTransaction } from './log.js';

/** Takes up every step of a transaction that a member or a gateway has left undone. */
export function transactionChores(
  { database, view }: Core,
  { acknowledgements, decider }: Coordinator,
): Chore[] {
  async function undecided(condition: string, most: number): Promise<string[]> {
    const rows = await database.query<{ id: string }>(
      `SELECT id FROM transactions WHERE outcome IS NULL AND (${condition}) ORDER BY random() LIMIT ${most}`,
    );
    if (rows.length > 0) await view.catchUp();
    return rows.map(({ id }) => id);
  }

  async function abortOverdue(signal: AbortSignal): Promise<void> {
    const condition = 'expires_at <= now() OR incarnation <> (SELECT incarnation FROM registry)';
    for (const id of await undecided(condition, 1000))
      if (!signal.aborted) await decider.abort(id, (transaction) => lapseOf(view, transaction));
  }

  async function decideAbandoned(): Promise<void> {
    const isAbandoned = `SELECT bool_and(vote IS NOT NULL) AND max(voted_at) < now() - interval '2 s'
      FROM transaction_participants WHERE transaction_id = id`;
    const ids = await undecided(isAbandoned, 8);
    const results = await Promise.allSettled(
      ids.map(async (id) => decider.decide(await loadTransaction(database, id))),
    );
    const failed = results.find((result) => result.status === 'rejected');
    if (failed) throw failed.reason as Error;
  }

  return [
    { name: 'Aborting overdue transactions', seconds: 1, run: abortOverdue },
    { name: 'Deciding abandoned transactions', seconds: 1, run: decideAbandoned },
    { name: "Applying transactions' acknowledgements", seconds: 1, run: () => acknowledgements.conclude() },
    { name: 'Removing old decisions', seconds: 60, run: (signal) => removeOldDecisions(database, signal) },
  ];
}

/** A decision is kept for as long as an idempotency key, counted from when its last branch applied it. */
export async function removeOldDecisions(sql: Sql, signal?: AbortSignal): Promise<void> {
  const statement = `DELETE FROM transactions WHERE id IN (
    SELECT id FROM transactions WHERE finished_at < now() - interval '${idempotencyKeyDays} days'
      AND NOT EXISTS (SELECT FROM enlisted_messages WHERE transaction_id = id) LIMIT 2000) RETURNING 1`;
  while (!signal?.aborted && (await sql.query(statement)).length > 0);
}
