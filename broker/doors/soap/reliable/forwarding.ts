/*
 * A sequence is a producer's stream, and its message numbers are the stream's. The interceptor passes each number
 * once, so a message that is forwarded again, after a crash or by two gateways at once, gets its first outcome.
 * It leaves its table only when intake has answered, and later ones are submitted with it or after that.
 */
import type { Sql } from '../../../../platform/database.js';
import type { Sent } from '../../../../sdk/protocol/api/messages.js';
import { QuaysideError } from '../../../../sdk/protocol/errors.js';
import type { Header } from '../../../../sdk/protocol/header.js';
import { limits } from '../../../../sdk/protocol/limits.js';
import { resultsOf } from '../../../../sdk/protocol/results.js';
import { ProducerRound } from '../../../intake/producer.js';
import { producerStream } from '../../../journal/identity.js';
import { type Posting, postNotices } from '../../../journal/notices.js';
import type { DoorServices } from '../../services.js';
import type { Arrival } from './arrivals.js';
import { callerOf, keepAnswer } from './replies.js';
import type { Sequence } from './sequence.js';

export type Verdict = Sent | QuaysideError;

/** Whether a row of `sequence_messages` is one that a row of `sequences` may forward now. */
export const isReadySql = 'sequence_id = id AND number > forwarded_through AND number <= ready_through';

/** Passes on the messages that wait for no other, and returns what they came to, by number. */
export async function forward(services: DoorServices, sequence: Sequence): Promise<Map<number, Verdict>> {
  const verdicts = new Map<number, Verdict>();
  for (let hasMore = true; hasMore;) {
    const ready = await loadReady(services, sequence);
    if (ready.messages.length === 0) break;
    const results = await submit(services, sequence, ready.messages);
    ready.messages.forEach(({ number }, index) => verdicts.set(number, results[index] as Verdict));
    await release(services, sequence, ready.messages, verdicts);
    hasMore = ready.hasMore;
  }
  return verdicts;
}

function streamOf({ memberId, channelId, id }: Sequence): string {
  return producerStream(memberId, channelId, id);
}

/** The first of them with consecutive numbers, as many as make one batch. */
async function loadReady(
  { database, view }: DoorServices,
  { id, memberId, actingMemberId }: Sequence,
): Promise<{ messages: Arrival[]; hasMore: boolean }> {
  const { messagesPerSecond } = view.quotasOf(view.member(actingMemberId ?? memberId));
  const rows = await database.query<Arrival & { readyThrough: number }>(
    `SELECT number, expects, timeout_ms AS "timeoutMs", header, body, ready_through AS "readyThrough" FROM (
       SELECT message.*, ready_through, row_number() OVER earlier AS place, sum(weight) OVER earlier AS total,
         first_value(number) OVER earlier AS first
       FROM sequences, LATERAL (SELECT * FROM sequence_messages WHERE ${isReadySql} ORDER BY number LIMIT $2) AS message
       WHERE id = $1 WINDOW earlier AS (ORDER BY number)) AS ready
     WHERE place = 1 OR (total <= ${limits.parcelBytes} AND number = first + place - 1)
     ORDER BY number`,
    [id, Math.max(1, Math.min(messagesPerSecond, limits.batchMessages))],
  );
  const last = rows.at(-1);
  const messages = rows.map((row) => ({ ...row, header: addressed(id, row) }));
  return { messages, hasMore: last !== undefined && last.number < last.readyThrough };
}

/** A request's time counts from here, since it may have waited long for those before it. */
function addressed(id: string, { number, header, expects, timeoutMs }: Arrival): Header {
  if (expects !== 'reply') return header;
  const address = { caller: callerOf(id, number), call: 1, deadline: Date.now() + timeoutMs };
  return { ...header, request: { address, isKeyed: true } };
}

async function submit(services: DoorServices, sequence: Sequence, messages: Arrival[]): Promise<Verdict[]> {
  const { intake, view } = services;
  const { name, endedAt } = view.channel(sequence.channelId);
  // Another channel may have its name by now.
  if (endedAt) return messages.map(() => new QuaysideError('not_found', `${name} has been destroyed`));
  const sender = {
    id: sequence.memberId,
    name: view.member(sequence.memberId).name,
    isAdministrator: false,
    actingMember: sequence.actingMemberId === null ? undefined : view.member(sequence.actingMemberId),
  };
  const number = messages[0]?.number ?? 0;
  const contents = {
    headers: messages.map(({ header }) => header),
    sizes: messages.map(({ body }) => body.length),
    bodies: Buffer.concat(messages.map(({ body }) => body)),
  };
  // Any round but the first allows for an earlier one having been taken.
  const round = new ProducerRound(services, intake, 1);
  return resultsOf(
    await round.send(sender, name, { producer: sequence.id, number, round: 1 }, contents),
    number,
  );
}

/** Of two gateways that have forwarded a message, the one that removes it records what it came to. */
async function release(
  { database, view }: DoorServices,
  sequence: Sequence,
  messages: Arrival[],
  verdicts: Map<number, Verdict>,
): Promise<void> {
  const answered = messages
    .map((message) => ({ message, verdict: verdicts.get(message.number) as Verdict }))
    .filter(({ message, verdict }) => message.expects !== 'nothing' || verdict instanceof QuaysideError);
  if (answered.length === 0) {
    await remove(database, sequence, messages);
    return;
  }
  await database.transaction(async (sql) => {
    const removed = await remove(sql, sequence, messages);
    const own = answered.filter(({ message }) => removed.has(message.number));
    const channel = view.channel(sequence.channelId).name;
    const notices = own.flatMap(({ message, verdict }) =>
      verdict instanceof QuaysideError ? [noticeOf(sequence, channel, message.number, verdict)] : [],
    );
    await Promise.all([
      ...own.map(({ message, verdict }) => keepAnswer(sql, sequence, message, verdict)),
      postNotices(sql, notices),
    ]);
  });
}

/** A source that has its acknowledgement need not ask again, and so may never see the fault. */
function noticeOf(sequence: Sequence, channel: string, number: number, refusal: QuaysideError): Posting {
  const { id = `${streamOf(sequence)}.${number}`, rejectedBy = 'rights' } = refusal.details;
  const body = { channel, count: 1, ids: [id], rejectedBy, reason: refusal.message };
  return { to: { memberId: sequence.memberId }, notice: { type: 'quayside.message.rejected', body } };
}

async function remove(sql: Sql, { id }: Sequence, messages: Arrival[]): Promise<Set<number>> {
  const rows = await sql.query<{ number: number }>(
    `WITH removed AS (
       DELETE FROM sequence_messages WHERE sequence_id = $1 AND number BETWEEN $2 AND $3 RETURNING number, weight),
     advanced AS (
       UPDATE sequences SET forwarded_through = greatest(forwarded_through, $3), waiting_bytes = waiting_bytes - total
       FROM (SELECT sum(weight) AS total FROM removed) AS freed WHERE id = $1 AND total IS NOT NULL)
     SELECT number FROM removed`,
    [id, messages[0]?.number, messages.at(-1)?.number],
  );
  return new Set(rows.map(({ number }) => number));
}
