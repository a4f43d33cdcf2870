/* What is kept for the messages of a sequence, and for how long. */
import type { Sql } from '../../../../platform/database.js';
import type { Sent } from '../../../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../../../sdk/protocol/errors.js';
import { isOwedSql } from '../kept/clearing.js';
import { type Ending, requestProblem, storeEnding } from '../kept/store.js';
import type { Arrival } from './arrivals.js';
import { SequenceFault } from './faults.js';
import { sequenceLimits } from './limits.js';
import type { Sequence } from './sequence.js';
import { type Acknowledgement, writeAcknowledgement } from './vocabulary.js';

export function callerOf(id: string, number: number): string {
  return `${id} ${number}`;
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
  const caller = callerOf(sequence.id, number);
  await Promise.all([
    sql.query(
      `WITH earlier AS (
         DELETE FROM kept_replies WHERE sequence_id = $1 AND ending IS NOT NULL AND offered_number IS NULL
           AND NOT ${isOwedSql} AND number <= $2::bigint - ${sequenceLimits.unofferedReplies})
       INSERT INTO kept_replies (sequence_id, number, caller, member_id, deadline, ending) VALUES ($1, $2, $3, $4, $5, $6)`,
      [
        sequence.id,
        number,
        caller,
        sequence.memberId,
        new Date(Date.now() + timeoutMs),
        isNumbered ? null : ending,
      ],
    ),
    isNumbered && ending && storeEnding(sql, caller, ending),
  ]);
}

function endingOf(expects: Arrival['expects'], verdict: Sent | QuaysideError): Ending | undefined {
  if (!(verdict instanceof QuaysideError)) return expects === 'reply' ? undefined : { receipt: verdict };
  return { problem: expects === 'reply' ? requestProblem(verdict) : verdict.toProblem() };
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
    `DELETE FROM kept_replies USING unnest($2::bigint[], $3::bigint[]) AS span (lower, upper)
     WHERE sequence_id = $1 AND offered_number BETWEEN lower AND upper`,
    [sequence.id, ranges.map(([lower]) => lower), ranges.map(([, upper]) => upper)],
  );
}
