/*
 * A reply can only travel on the answer to its request. So if a request can be sent again, under a MessageID or a
 * sequence's number, what it comes to is kept for that. A row is named as the request's caller, and only a row with a
 * provider's reply has a body.
 */
import type { Sql } from '../../../../platform/database.js';
import type { Description, Sent } from '../../../../sdk/protocol/api/messages.js';
import type { Problem, QuaysideError } from '../../../../sdk/protocol/errors.js';
import { failureOf } from '../../../../sdk/protocol/exchange.js';

export type Ending = { reply: Description } | { receipt: Sent } | { problem: Problem };

export interface Requester {
  memberId: number;
  /** Each request has a caller of its own, whose name any gateway can work out. */
  caller: string;
}

export interface KeptReply {
  deadline: Date;
  /** Null while it is awaited. */
  ending: Ending | null;
  body: Buffer | null;
  /** Its number in the offered sequence, if it has one. */
  offeredNumber: number | null;
}

/** What a refusal at intake means for a request whose caller waits. */
export function requestProblem(refusal: QuaysideError): Problem {
  const problem = refusal.toProblem();
  return failureOf(problem).code === 'no_provider' ? { ...problem, code: 'no_provider' } : problem;
}

export async function findReply(sql: Sql, caller: string): Promise<KeptReply | undefined> {
  const [kept] = await sql.query<KeptReply>(
    'SELECT deadline, ending, body, offered_number AS "offeredNumber" FROM kept_replies WHERE caller = $1',
    [caller],
  );
  return kept;
}

/** The first ending counts, and only that one uses up a number of an offered sequence. */
export async function storeEnding(sql: Sql, caller: string, ending: Ending, body?: Buffer): Promise<void> {
  await sql.query(
    `WITH awaited AS (SELECT caller, sequence_id FROM kept_replies WHERE caller = $1 AND ending IS NULL FOR UPDATE),
     numbered AS (
       UPDATE sequences SET replies_numbered = replies_numbered + 1
       WHERE id = (SELECT sequence_id FROM awaited) AND offered_id IS NOT NULL RETURNING replies_numbered)
     UPDATE kept_replies
     SET ending = $2, body = $3, ended_at = now(), offered_number = (SELECT replies_numbered FROM numbered)
     WHERE caller = (SELECT caller FROM awaited)`,
    [caller, ending, body],
  );
}

export async function markPassedOn(sql: Sql, caller: string): Promise<void> {
  await sql.query('UPDATE kept_replies SET is_passed_on = true WHERE caller = $1 AND NOT is_passed_on', [
    caller,
  ]);
}
