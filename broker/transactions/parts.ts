/* What a member adds to a transaction that is locked. None of it has any effect before the decision. */
import type { RegistryView } from '../../admin-service/registry/view.js';
import type { Content } from '../../extensions/engine/content.js';
import type { Sql } from '../../platform/database.js';
import { headerWeight, sum } from '../../sdk/protocol/batch.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { transactionLimits as limits } from '../../sdk/protocol/transactions.js';
import { producerStream } from '../journal/identity.js';
import { errorOf, lapseOf } from './causes.js';
import { type Participant, participantOf, type Transaction } from './log.js';

/** A message whose header intake has checked. */
export interface Staged extends Content {
  channelId: number;
}

/** A message's number in it is its place in the transaction. No producer can have this name. */
export function streamOf(transactionId: string, senderId: number, channelId: number): string {
  return producerStream(senderId, channelId, `\0transaction ${transactionId}`);
}

export function weigh(messages: Staged[]): number {
  return sum(messages.map(({ header, body }) => headerWeight(header) + body.length));
}

/** Throws unless the member may still add to the transaction. */
export function openPart(view: RegistryView, transaction: Transaction, memberId: number): Participant {
  const participant = participantOf(transaction, memberId);
  if (transaction.cause) throw errorOf(transaction.cause, memberId);
  if (participant.vote !== null)
    throw new QuaysideError('conflict', `${view.member(memberId).name} has voted, and can add nothing more`);
  const lapse = lapseOf(view, transaction);
  if (lapse) throw errorOf(lapse, memberId);
  return participant;
}

export async function addMessages(
  sql: Sql,
  transaction: Transaction,
  { memberId }: Participant,
  messages: Staged[],
): Promise<void> {
  if (messages.length === 0) return;
  const bytes = weigh(messages);
  if (transaction.messages + messages.length > limits.messages || transaction.bytes + bytes > limits.bytes) {
    const most = `${limits.messages} messages, or ${limits.bytes} bytes of bodies and headers`;
    throw invalid('a transaction', `must not have more than ${most}`, 'too_large');
  }
  let end = 1;
  const rows = messages.map(({ channelId, header, body: { length } }, index) => ({
    number: transaction.messages + index,
    channelId,
    header,
    size: length,
    start: (end += length) - length,
  }));
  await sql.query(
    `WITH counted AS (UPDATE transactions SET messages = messages + $5, bytes = bytes + $6 WHERE id = $1),
     own AS (UPDATE transaction_participants SET messages = messages + $5 WHERE transaction_id = $1 AND member_id = $2)
     INSERT INTO transaction_messages
     SELECT $1, number, $2, "channelId", header, substring($4::bytea FROM start FOR size)
     FROM json_to_recordset($3) AS message (number integer, "channelId" integer, header json, start integer, size integer)`,
    [
      transaction.id,
      memberId,
      JSON.stringify(rows),
      Buffer.concat(messages.map(({ body }) => body)),
      messages.length,
      bytes,
    ],
  );
}

export function loadMessages(
  sql: Sql,
  id: string,
): Promise<(Staged & { senderId: number; number: number })[]> {
  return sql.query(
    `SELECT number, sender_id AS "senderId", channel_id AS "channelId", header, body
     FROM transaction_messages WHERE transaction_id = $1 ORDER BY number`,
    [id],
  );
}

export async function addReceipts(
  sql: Sql,
  { id }: Transaction,
  part: Participant,
  given: string[],
): Promise<void> {
  if (given.length === 0) return;
  const receipts = [...new Set([...part.receipts, ...given])];
  if (receipts.length > limits.receipts)
    throw invalid('receipts', `must not be more than ${limits.receipts} in a transaction`, 'too_large');
  await sql.query(
    'UPDATE transaction_participants SET receipts = $3 WHERE transaction_id = $1 AND member_id = $2',
    [id, part.memberId, receipts],
  );
}

/** The vote must name every branch: one that it leaves out may belong to an instance that died before it had prepared. */
export async function addVote(
  sql: Sql,
  { id }: Transaction,
  { memberId, branches }: Participant,
  { digest, prepared }: { digest: string; prepared: string[] },
): Promise<void> {
  const unprepared = branches.find((branch) => !prepared.includes(branch.id));
  if (unprepared) throw invalid('branches', `must include ${unprepared.id}, once it is prepared`);
  if (new Set(prepared).size > branches.length)
    throw invalid('branches', "must all be the member's own in this transaction");
  await sql.query(
    'UPDATE transaction_participants SET vote = $3, voted_at = now() WHERE transaction_id = $1 AND member_id = $2',
    [id, memberId, digest],
  );
}
