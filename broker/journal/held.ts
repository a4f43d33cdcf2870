import type { Channel } from '../../admin-service/registry/entities.js';
import type { Recorded } from '../../extensions/built-in.js';
import type { Sql } from '../../platform/database.js';
import type { Notice } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { failureCode, unanswered } from '../replies/failures.js';
import { idsOf, insertEntries, rejection } from './entry.js';
import { postNotices, Tally } from './notices.js';
import { pendingColumns, type PendingRow, pendingTopic, stampsOf } from './pending.js';
import { record, recordedAs } from './recording.js';

/** Why held messages will never be published. */
export interface Ending {
  status: 'rejected' | 'withdrawn' | 'expired';
  by: string;
  reason: string;
  /** The owner or deputy who rejected them. */
  moderator?: string;
}

export interface Selection {
  ids?: string[];
  senderId?: number;
  /** A sender whose messages are left out. */
  notFrom?: number;
  /** Those whose time has run out, whether approved or not. */
  expired?: true;
  /** Also those that are approved, but wait behind one that is not, or for their time or turn. */
  evenApproved?: true;
}

const perTransaction = 1000;
const isUnpublished = 'sequence IS NULL AND redriven_to IS NULL';

export function listHeld(sql: Sql, channel: Channel, after: number, take: number): Promise<PendingRow[]> {
  return sql.query(
    `SELECT ${pendingColumns} FROM pending WHERE channel_id = $1 AND position > $2 AND NOT approved
     ORDER BY position LIMIT $3`,
    [channel.id, after, take],
  );
}

export async function findHeld(
  sql: Sql,
  channel: Channel,
  id: string,
): Promise<(PendingRow & { body: Buffer }) | undefined> {
  const [row] = await sql.query<PendingRow & { body: Buffer }>(
    `SELECT ${pendingColumns}, body FROM pending WHERE channel_id = $1 AND message_id = $2 AND due_at IS NULL`,
    [channel.id, id],
  );
  return row;
}

/** Whether only the interceptor stands between a message and its publication. */
export async function isDue(sql: Sql, id: string): Promise<boolean> {
  return (await sql.query('SELECT FROM pending WHERE message_id = $1 AND due_at <= now()', [id])).length > 0;
}

/** Approves or ends the held messages that are selected, and returns how many there were. */
export async function decideHeld(
  { chains, database }: Pick<Core, 'chains' | 'database'>,
  channel: Channel,
  selection: Selection,
  decision: 'approve' | Ending,
  moderator?: string,
): Promise<number> {
  const isOpen = selection.evenApproved ? isUnpublished : 'due_at IS NULL AND NOT approved';
  // Fixed first, so that "all" never includes a message that came after the owner had looked.
  const rows = await database.query<{ position: number }>(
    `SELECT position FROM pending WHERE channel_id = $1 AND ${isOpen}
       AND ($2::text[] IS NULL OR message_id = ANY ($2)) AND ($3::integer IS NULL OR sender_id = $3)
       AND ($4::bigint IS NULL OR expires_at <= $4) AND sender_id IS DISTINCT FROM $5
     ORDER BY position`,
    [channel.id, selection.ids, selection.senderId, selection.expired && Date.now(), selection.notFrom],
  );
  let count = 0;
  for (let start = 0; start < rows.length; start += perTransaction) {
    const positions = rows.slice(start, start + perTransaction).map(({ position }) => position);
    const chosen = `position = ANY ($2) AND ${isOpen}`;
    count += await database.transaction(async (sql) => {
      await lockHead(sql, channel);
      const verdicts =
        decision === 'approve'
          ? await approve(
              sql,
              channel,
              chosen,
              positions,
              chains.on(channel.id).traits.perSecond !== undefined,
            )
          : await end(sql, channel, { ...decision, moderator }, chosen, positions);
      await record(
        sql,
        chains.on(channel.id).recorders,
        verdicts.map((verdict) => ({ ...verdict, moderator })),
      );
      await releaseApproved(sql, channel.id, [...new Set(verdicts.map(({ senderId }) => senderId))]);
      return verdicts.length;
    });
  }
  return count;
}

/** Ends every member's message that waits to be published in a channel that is closing. */
export async function rejectAllWaiting(sql: Sql, channel: Channel, reason: string): Promise<Recorded[]> {
  await lockHead(sql, channel);
  return end(sql, channel, { status: 'rejected', by: 'channel', reason }, isUnpublished);
}

/** Makes due what each sender has had approved, up to its first message that still awaits a decision. */
export async function releaseApproved(sql: Sql, channelId: number, senderIds: number[]): Promise<void> {
  await sql.query(
    `WITH released AS (
       UPDATE pending SET due_at = greatest(now(), not_before)
       FROM unnest($2::integer[]) AS sender (id),
         LATERAL (SELECT min(position) AS first FROM pending
           WHERE channel_id = $1 AND sender_id = sender.id AND due_at IS NULL AND NOT approved) AS undecided
       WHERE channel_id = $1 AND sender_id = sender.id AND due_at IS NULL
         AND position < coalesce(undecided.first, 9223372036854775807)
       RETURNING 1)
     SELECT pg_notify('${pendingTopic}', '') WHERE EXISTS (SELECT FROM released)`,
    [channelId, senderIds],
  );
}

/** Decisions take turns with each other and with the interceptor, so that none misses what another frees. */
async function lockHead(sql: Sql, channel: Channel): Promise<void> {
  await sql.query('SELECT FROM channel_heads WHERE channel_id = $1 FOR UPDATE', [channel.id]);
}

async function approve(
  sql: Sql,
  channel: Channel,
  condition: string,
  positions: number[],
  isPaced: boolean,
): Promise<Recorded[]> {
  const rows = await sql.query<PendingRow & { isEarly: boolean | null }>(
    `WITH approved AS (
       UPDATE pending SET approved = true WHERE channel_id = $1 AND ${condition}
       RETURNING ${pendingColumns}, not_before > now() AS "isEarly")
     SELECT * FROM approved ORDER BY position`,
    [channel.id, positions],
  );
  const scheduled = {
    channelId: channel.id,
    isArrival: false,
    status: 'scheduled',
    outcome: { count: 1, status: 'scheduled' },
  } as const;
  const early = rows
    .filter(({ isEarly }) => isPaced || isEarly)
    .map((row) => ({ ...stampsOf(row), ...scheduled }));
  if (early.length > 0) await insertEntries(sql, early);
  return rows.map((row) => ({
    ...stampsOf(row),
    channelId: channel.id,
    sequence: undefined,
    status: 'approved',
    by: 'moderation',
  }));
}

async function end(
  sql: Sql,
  channel: Channel,
  ending: Ending,
  condition: string,
  ...values: unknown[]
): Promise<Recorded[]> {
  const rows = await sql.query<PendingRow>(
    `WITH ended AS (DELETE FROM pending WHERE channel_id = $1 AND ${condition} RETURNING ${pendingColumns})
     SELECT * FROM ended ORDER BY position`,
    [channel.id, ...values],
  );
  const verdict = {
    isArrival: false,
    status: ending.status,
    outcome: rejection(1, ending.by, ending.reason),
  };
  const entries = rows.map((row) => ({ ...stampsOf(row), channelId: channel.id, ...verdict }));
  await insertEntries(sql, entries);
  const tally = new Tally();
  for (const entry of entries) tally.add(entry.senderId, idsOf(entry));
  const failure = { code: failureCode(ending.status), detail: ending.reason, rejectedBy: ending.by };
  await postNotices(sql, [
    ...tally.postings((about) => endingNotice(channel, ending, about)),
    ...entries.flatMap((entry) => unanswered(entry, failure)),
  ]);
  return entries.map((entry) => recordedAs(entry, entry.sender));
}

export function endingNotice(
  channel: Channel,
  ending: Ending,
  about: { count: number; ids: string[] },
): Notice {
  const body = { channel: channel.name, ...about, reason: ending.reason };
  return ending.status === 'rejected'
    ? {
        type: 'quayside.message.rejected',
        body: { ...body, rejectedBy: ending.by, moderator: ending.moderator },
      }
    : { type: 'quayside.message.undelivered', body: { ...body, recipient: null, status: ending.status } };
}
