/*
 * A branch is a member's work in a database of its own. Its id says whose it is and of which transaction, so that its
 * outcome can be told after its row, and even the transaction's, has gone.
 */
import { forbidden } from '../../admin-service/registry/rights.js';
import type { Sql } from '../../platform/database.js';
import { randomToken } from '../../platform/tokens.js';
import type { Branch, BranchOutcome, NewBranch } from '../../sdk/protocol/api/transactions.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { branchPrefix, transactionLimits } from '../../sdk/protocol/transactions.js';
import type { Core } from '../core.js';
import { findTransaction, lockTransaction } from './log.js';
import { openPart } from './parts.js';

const idPattern = new RegExp(`^${branchPrefix}([\\w-]+):(\\d+):(\\d+):([\\w-]+):[\\w-]+$`);

/** A resource joins once, so that work which comes again after a crash is not done twice in one transaction. */
export function addBranch(
  { database, view }: Core,
  transactionId: string,
  memberId: number,
  { resource, attempt }: NewBranch,
): Promise<Branch> {
  return database.transaction(async (sql) => {
    const transaction = await lockTransaction(sql, transactionId);
    const others = openPart(view, transaction, memberId).branches.filter(
      (other) => other.resource !== resource,
    );
    if (others.length >= transactionLimits.branches)
      throw invalid(
        'branches',
        `must not be more than ${transactionLimits.branches} for a member`,
        'too_large',
      );
    const id = [
      view.state.installation,
      transaction.incarnation,
      memberId,
      transactionId,
      randomToken(6),
    ].join(':');
    const [branch] = await sql.query<Branch>(
      `INSERT INTO transaction_branches VALUES ($1, $2, $3, $4, $5) ON CONFLICT (transaction_id, member_id, resource)
       DO UPDATE SET attempt = $5 WHERE transaction_branches.attempt = $5 RETURNING id, resource`,
      [branchPrefix + id, transactionId, memberId, resource, attempt],
    );
    if (!branch) throw new QuaysideError('conflict', `${resource} has joined the transaction already`);
    return branch;
  });
}

export async function outcomeOfBranch(core: Core, memberId: number, id: string): Promise<BranchOutcome> {
  const { transactionId, incarnation } = parse(core, memberId, id);
  const transaction = await findTransaction(core.database, transactionId);
  if (transaction) return transaction.spansRestore ? 'unknown' : (transaction.outcome ?? 'undecided');
  // Presumed abort: a commit stays in the log until every branch has applied it, unless a restore took it out.
  return incarnation === core.view.state.incarnation ? 'aborted' : 'unknown';
}

/** Notes that a branch has applied its outcome. */
export async function finishBranch(core: Core, memberId: number, id: string): Promise<void> {
  const { transactionId } = parse(core, memberId, id);
  if (!(await findTransaction(core.database, transactionId))) return;
  await core.database.transaction((sql) => removeBranches(sql, transactionId, id));
}

/** All of a decided transaction's, unless one is named. */
export async function removeBranches(sql: Sql, transactionId: string, id?: string): Promise<void> {
  const { outcome } = await lockTransaction(sql, transactionId);
  if (!outcome) throw new QuaysideError('conflict', 'The transaction is not decided yet');
  await sql.query('DELETE FROM transaction_branches WHERE transaction_id = $1 AND id = coalesce($2, id)', [
    transactionId,
    id,
  ]);
  await sql.query(
    `UPDATE transactions SET finished_at = now() WHERE id = $1 AND finished_at IS NULL
       AND NOT EXISTS (SELECT FROM transaction_branches WHERE transaction_id = $1)`,
    [transactionId],
  );
}

/** Members and installations may share a database, and none may presume anything about another's branches. */
function parse({ view }: Core, memberId: number, id: string): { transactionId: string; incarnation: number } {
  const [, installation, incarnation, owner, transactionId] = idPattern.exec(id) ?? [];
  if (transactionId === undefined)
    throw new QuaysideError('not_found', `There is no branch ${JSON.stringify(id)}`);
  if (installation !== view.state.installation || Number(owner) !== memberId)
    throw forbidden('The branch belongs to another member, or to another installation');
  return { transactionId, incarnation: Number(incarnation) };
}
