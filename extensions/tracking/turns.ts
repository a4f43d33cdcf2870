import type { Database, Sql } from '../../platform/database.js';

/** Tracking's transactions take turns: two gateways may do its chore while that changes hands, and any may index. */
export function inTurn<Result>(
  database: Database,
  signal: AbortSignal | undefined,
  work: (sql: Sql) => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  return database.transaction(async (sql) => {
    await sql.query(`SELECT pg_advisory_xact_lock(hashtext('quayside tracking'))`);
    return work(sql);
  });
}
