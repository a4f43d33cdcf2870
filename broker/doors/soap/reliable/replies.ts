/* A reply can only travel on the answer to its request, so it is stored for when the source sends that again. */
import type { Sql } from '../../../../platform/database.js';
import type { Description, Sent } from '../../../../sdk/protocol/api/messages.js';
import { type Problem, QuaysideError } from '../../../../sdk/protocol/errors.js';
import { failureOf } from '../../../../sdk/protocol/exchange.js';
import type { Arrival } from './arrivals.js';
import { SequenceFault } from './faults.js';
import { sequenceLimits } from './limits.js';
import type { Sequence } from './sequence.js';
import { type Acknowledgement, writeAcknowledgement } from './vocabulary.js';

export type Ending = { reply: Description } | { receipt: Sent } | { problem: Problem };

export interface StoredReply {
  deadline: Date;
  ending: Ending | null;
  body: Buffer | null;
  /** Its number in the offered sequence, if it has one. */
  offeredNumber: number | null;
}

/** For a message that intake has just answered. Only a request that it has taken is left without an ending. */
export async function keepAnswer(
  sql: Sql,
  sequence: Sequence,
  { number, expects, timeoutMs }: Arrival,
  verdict: Sent | QuaysideError,
): Promise<void> {
  const ending = endingOf(expects, verdict);
  const isNumbered = expects !== 'nothing' && sequence.offeredId !== null;
  await Promise.all([
    sql.query(
      `WITH earlier AS (
         DELETE FROM sequence_replies WHERE sequence_id = $1 AND ending IS NOT NULL AND offered_number IS NULL
           AND number <= $2::bigint - ${sequenceLimits.unofferedReplies})
       INSERT INTO sequence_replies (sequence_id, number, member_id, deadline, ending) VALUES ($1, $2, $3, $4, $5)`,
      [sequence.id, number, sequence.memberId, new Date(Date.now() + timeoutMs), isNumbered ? null : ending],
    ),
    isNumbered && ending && storeEnding(sql, sequence, number, ending),
  ]);
}

function endingOf(expects: Arrival['expects'], verdict: Sent | QuaysideError): Ending | undefined {
  if (!(verdict instanceof QuaysideError)) return expects === 'reply' ? undefined : { receipt: verdict };
  const problem = verdict.toProblem();
  const isUnserved = expects === 'reply' && failureOf(problem).code === 'no_provider';
  return { problem: isUnserved ? { ...problem, code: 'no_provider' } : problem };
}

export async function findReply(
  sql: Sql,
  { id }: Sequence,
  number: number,
): Promise<StoredReply | undefined> {
  const [stored] = await sql.query<StoredReply>(
    `SELECT deadline, ending, body, offered_number AS "offeredNumber" FROM sequence_replies
     WHERE sequence_id = $1 AND number = $2`,
    [id, number],
  );
  return stored;
}

/** The first ending counts, and only that one uses up a number. */
export async function storeEnding(
  sql: Sql,
  { id }: Sequence,
  number: number,
  ending: Ending,
  body?: Buffer,
): Promise<void> {
  await sql.query(
    `WITH awaited AS (
       SELECT sequence_id FROM sequence_replies WHERE sequence_id = $1 AND number = $2 AND ending IS NULL FOR UPDATE),
     numbered AS (
       UPDATE sequences SET replies_numbered = replies_numbered + 1
       WHERE id = (SELECT sequence_id FROM awaited) AND offered_id IS NOT NULL RETURNING replies_numbered)
     UPDATE sequence_replies SET ending = $3, body = $4, offered_number = (SELECT replies_numbered FROM numbered)
     WHERE sequence_id = (SELECT sequence_id FROM awaited) AND number = $2`,
    [id, number, ending, body],
  );
}

export async function forgetReplies(
  sql: Sql,
  sequence: Sequence,
  acknowledgement: Acknowledgement,
): Promise<void> {
  const { ranges } = acknowledgement;
  if (ranges.some(([lower, upper]) => lower > upper || upper > sequence.repliesNumbered)) {
    const reason = `Only ${sequence.repliesNumbered} replies have been sent in the offered sequence`;
    throw new SequenceFault('InvalidAcknowledgement', reason, writeAcknowledgement(acknowledgement));
  }
  await sql.query(
    `DELETE FROM sequence_replies USING unnest($2::bigint[], $3::bigint[]) AS span (lower, upper)
     WHERE sequence_id = $1 AND offered_number BETWEEN lower AND upper`,
    [sequence.id, ranges.map(([lower]) => lower), ranges.map(([, upper]) => upper)],
  );
}
