import { forbidden } from '../../admin-service/registry/rights.js';
import { onlyRow, type Sql } from '../../platform/database.js';
import { randomToken } from '../../platform/tokens.js';
import type { Branch } from '../../sdk/protocol/api/transactions.js';
import { type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import { transactionLimits } from '../../sdk/protocol/transactions.js';

/** Why a transaction was aborted. Every participant is told the reason; the problem may quote a member's message. */
export interface Cause {
  reason: string;
  fault?: { memberId: number; problem: Problem };
}

/** One message of a committed transaction, and where the journal has it. */
export interface SentMessage {
  id: string;
  channelId: number;
  number: number;
}

export interface Participant {
  memberId: number;
  /** A digest of the request that gave it. */
  vote: string | null;
  messages: number;
  receipts: string[];
  branches: Branch[];
  sent: SentMessage[] | null;
}

export interface Transaction {
  id: string;
  position: number;
  initiatorId: number;
  allowsHeld: boolean;
  incarnation: number;
  begunAt: Date;
  expiresAt: Date;
  isOverdue: boolean;
  messages: number;
  bytes: number;
  outcome: 'committed' | 'aborted' | null;
  decidedAt: Date | null;
  /** Whether the database was restored between its beginning and its decision, which may then not be the first. */
  spansRestore: boolean | null;
  cause: Cause | null;
  participants: Participant[];
}

const columns = `id, position, initiator_id AS "initiatorId", allows_held AS "allowsHeld", incarnation,
  begun_at AS "begunAt", expires_at AS "expiresAt", expires_at <= clock_timestamp() AS "isOverdue", messages, bytes,
  outcome, decided_at AS "decidedAt", decided_incarnation <> incarnation AS "spansRestore", cause,
  (SELECT json_agg(participant ORDER BY "memberId" <> initiator_id, "memberId") FROM (
     SELECT member_id AS "memberId", vote, messages, receipts, sent,
       ARRAY(SELECT json_build_object('id', id, 'resource', resource) FROM transaction_branches
         WHERE transaction_id = part.transaction_id AND member_id = part.member_id ORDER BY resource) AS branches
     FROM transaction_participants AS part WHERE transaction_id = transactions.id) AS participant) AS participants`;

const hasParticipant = (condition: string): string =>
  `EXISTS (SELECT FROM transaction_participants WHERE transaction_id = transactions.id AND ${condition})`;

export async function insertTransaction(
  sql: Sql,
  terms: { initiatorId: number; memberIds: number[]; allowsHeld: boolean; timeoutSeconds: number },
): Promise<Transaction> {
  const { initiatorId, memberIds, allowsHeld, timeoutSeconds } = terms;
  // Unlike a bare token, it cannot start with a hyphen and be taken for a command's option.
  const id = `t${randomToken(16)}`;
  const rows = await sql.query(
    `WITH begun AS (
       INSERT INTO transactions (id, initiator_id, allows_held, incarnation, expires_at)
       SELECT $1, $2, $3, incarnation, now() + $4 * interval '1 s' FROM registry
       WHERE (SELECT count(*) FROM transactions WHERE initiator_id = $2 AND outcome IS NULL) < $6 RETURNING id)
     INSERT INTO transaction_participants (transaction_id, member_id) SELECT id, unnest($5::integer[]) FROM begun
     RETURNING 1`,
    [
      id,
      initiatorId,
      allowsHeld,
      timeoutSeconds,
      [...new Set([initiatorId, ...memberIds])],
      transactionLimits.undecided,
    ],
  );
  if (rows.length > 0) return loadTransaction(sql, id);
  const detail = `A member may have begun ${transactionLimits.undecided} transactions that are undecided`;
  throw new QuaysideError('rate_limited', detail, { retryAfterMs: 1000 });
}

export async function findTransaction(sql: Sql, id: string): Promise<Transaction | undefined> {
  return (
    await sql.query<Transaction>(`SELECT ${columns} FROM transactions WHERE id = $1`, [id], 'transaction')
  )[0];
}

export async function loadTransaction(sql: Sql, id: string): Promise<Transaction> {
  const transaction = await findTransaction(sql, id);
  if (!transaction) throw new QuaysideError('not_found', `There is no transaction ${JSON.stringify(id)}`);
  return transaction;
}

/** Whatever changes a transaction or its parts takes turns here. The second statement sees what the last turn did. */
export async function lockTransaction(sql: Sql, id: string): Promise<Transaction> {
  const [, transaction] = await Promise.all([
    sql.query('SELECT FROM transactions WHERE id = $1 FOR UPDATE', [id]),
    loadTransaction(sql, id),
  ]);
  return transaction;
}

export function listUnfinished(
  sql: Sql,
  { memberId, onlyInDoubt }: { memberId?: number; onlyInDoubt: boolean },
  after: number,
  take: number,
): Promise<Transaction[]> {
  return sql.query(
    `SELECT ${columns} FROM transactions WHERE finished_at IS NULL AND position > $1
       AND ($3::integer IS NULL OR ${hasParticipant('member_id = $3')})
       AND (NOT $4 OR outcome IS NOT NULL OR ${hasParticipant('vote IS NOT NULL')})
     ORDER BY position LIMIT $2`,
    [after, take, memberId, onlyInDoubt],
  );
}

/** The one place where an outcome is written, for a transaction that is locked and undecided. */
export async function writeDecision(sql: Sql, id: string, decision: 'commit' | Cause): Promise<void> {
  onlyRow(
    await sql.query(
      `WITH cleared AS (DELETE FROM transaction_messages WHERE transaction_id = $1)
       UPDATE transactions SET outcome = $2, cause = $3, decided_at = now(),
         decided_incarnation = (SELECT incarnation FROM registry),
         finished_at = (SELECT now() WHERE NOT EXISTS (SELECT FROM transaction_branches WHERE transaction_id = $1))
       WHERE id = $1 AND outcome IS NULL RETURNING 1`,
      decision === 'commit' ? [id, 'committed', null] : [id, 'aborted', JSON.stringify(decision)],
    ),
  );
}

export function participantOf(transaction: Transaction, memberId: number): Participant {
  const participant = transaction.participants.find((candidate) => candidate.memberId === memberId);
  if (!participant)
    throw forbidden('Only its initiator and the members that it named take part in a transaction');
  return participant;
}

export function hasAllVotes({ participants }: Transaction): boolean {
  return participants.every(({ vote }) => vote !== null);
}
