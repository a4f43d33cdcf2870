import type { Reader, RegistryView } from '../../admin-service/registry/view.js';
import type { Sql } from '../../platform/database.js';
import type { RecipientStatus } from '../../sdk/protocol/api/messages.js';
import { type Batch, headerAt, messageId } from '../../sdk/protocol/batch.js';
import { idsPerNotice } from '../../sdk/protocol/notices.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { idsOf } from '../journal/entry.js';
import { isReplay } from '../journal/lookup.js';
import { postNotices, Tally } from '../journal/notices.js';
import { failureCode, unanswered } from '../replies/failures.js';
import type { Failure } from './cursor.js';

/** A way for messages to end, for one reader, other than by its acknowledgement. */
export interface Fate {
  status: Exclude<RecipientStatus, 'pending' | 'delivered' | 'acknowledged'>;
  reason: string;
}

/** A reader, with the names that notices give it. */
export interface Addressee {
  readerId: number;
  channel: string;
  member: string;
}

export function addresseeOf(view: RegistryView, { readerId, channelId, memberId }: Reader): Addressee {
  return { readerId, channel: view.channel(channelId).name, member: view.member(memberId).name };
}

/** Some of the messages of a batch or journal entry, whose own first sequence is `sequence`. */
export interface Part {
  of: Pick<Batch, 'senderId' | 'stream' | 'number' | 'headers' | 'sequence'>;
  range: Range;
}

export async function recordNonDeliveries(
  sql: Sql,
  addressee: Addressee,
  parts: Part[],
  fate: Fate,
): Promise<void> {
  await sql.query(
    `INSERT INTO non_deliveries (reader_id, sequence, count, status, reason)
     SELECT $1, (range->>0)::bigint, (range->>1)::bigint - (range->>0)::bigint + 1, $2, $3
     FROM json_array_elements($4) AS range`,
    [addressee.readerId, fate.status, fate.reason, JSON.stringify(parts.map(({ range }) => range))],
  );
  await failRequests(sql, addressee, parts, fate);
  // To be filtered out is no mishap, and may be the lot of most messages.
  if (fate.status !== 'filtered') await tellSenders(sql, addressee, tallyParts(parts), fate);
}

/** Keeps a single message, so that it can be inspected and redriven. */
export async function recordDeadLetter(
  sql: Sql,
  addressee: Addressee,
  { bodies, ...stamps }: Batch,
  reason: string,
  failure: Failure | undefined,
): Promise<void> {
  const id = messageId(stamps);
  await sql.query(
    `INSERT INTO non_deliveries (reader_id, sequence, count, status, reason, message_id, stamps, body, attempts, error)
     VALUES ($1, $2, 1, 'dead-lettered', $3, $4, $5, $6, $7, $8)`,
    [
      addressee.readerId,
      stamps.sequence,
      reason,
      id,
      JSON.stringify(stamps),
      bodies,
      failure?.attempts ?? 0,
      failure?.error,
    ],
  );
  const fate = { status: 'dead-lettered', reason } as const;
  await failRequests(sql, addressee, [wholeOf(stamps)], fate);
  await tellSenders(sql, addressee, tallyParts([wholeOf(stamps)]), fate);
}

export function wholeOf(run: Part['of']): Part {
  return { of: run, range: [run.sequence, run.sequence + run.headers.length - 1] };
}

export function tallyParts(parts: Part[]): Tally {
  const tally = new Tally();
  for (const { of, range } of parts) {
    if (isReplay(headerAt(of, range[0] - of.sequence))) continue;
    const count = range[1] - range[0] + 1;
    tally.add(of.senderId, idsOf(of, range[0] - of.sequence, Math.min(count, idsPerNotice)), count);
  }
  return tally;
}

/** Answers the requests among messages that have ended for a reader. */
export async function failRequests(
  sql: Sql,
  { readerId, member }: Addressee,
  parts: Part[],
  fate: Fate,
): Promise<void> {
  const failure = { code: failureCode(fate.status), detail: fate.reason, recipient: member };
  const postings = parts.flatMap(({ of, range: [first, last] }) => {
    const headers = of.headers.slice(first - of.sequence, last - of.sequence + 1);
    return unanswered({ ...of, number: of.number + first - of.sequence, headers }, failure, readerId);
  });
  await postNotices(sql, postings);
}

export async function tellSenders(
  sql: Sql,
  { channel, member }: Addressee,
  tally: Tally,
  fate: Fate,
): Promise<void> {
  const about = { channel, recipient: member, ...fate };
  const postings = tally.postings((messages) => ({
    type: 'quayside.message.undelivered',
    body: { ...about, ...messages },
  }));
  await postNotices(sql, postings);
}
