/*
 * A search reads the journal backwards, a stretch at a time, and hands back its place when its time is up.
 * It passes over the stretches in which the index has no match.
 */
import type { Caller } from '../../platform/http/route.js';
import type { RecipientStatus } from '../../sdk/protocol/api/messages.js';
import type { FoundMessage, FoundMessages, MessageQuery } from '../../sdk/protocol/api/overview.js';
import { headerAt, messageId } from '../../sdk/protocol/batch.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Core } from '../core.js';
import { presentRules } from '../delivery/sifting.js';
import { maySee } from '../delivery/sight.js';
import { type Entry, entryColumns, selectEntries } from '../journal/entry.js';
import { findMessage, longestEntry } from '../journal/lookup.js';
import { readersOf, standing } from '../journal/tracking.js';
import { disorderMs, journalEnd, positionAt } from './journal-time.js';
import { scopeOf } from './scope.js';
import { type Sought, stretchFinder } from './search-index.js';

const entriesPerLoad = 50;
const patienceMs = 1000;

/** A message, and its cursor: its entry's position times `longestEntry`, plus its place in that. */
interface Candidate {
  id: string;
  cursor: number;
}

export async function findMessages(core: Core, caller: Caller, query: MessageQuery): Promise<FoundMessages> {
  const deadline = performance.now() + patienceMs;
  const items = new Map<string, FoundMessage>();
  const answer = (next?: number): FoundMessages => ({
    items: [...items.values()],
    next: next?.toString() ?? null,
  });
  let reached: number | undefined;
  for await (const step of candidates(core, caller, query)) {
    if (reached !== undefined && performance.now() > deadline) return answer(reached);
    const message = 'id' in step ? await describe(core, caller, step.id) : undefined;
    if (message && items.size === (query.limit ?? 25)) return answer(reached);
    if (message) items.set(message.id, message);
    reached = step.cursor;
  }
  return answer();
}

/** Newest first. A bare cursor says how far it has looked. */
async function* candidates(
  core: Core,
  caller: Caller,
  query: MessageQuery,
): AsyncGenerator<Candidate | { cursor: number }> {
  const { database } = core;
  const [since, until] = (['since', 'until'] as const).map((field) => {
    return query[field] === undefined ? undefined : new Date(checkTime(field, query[field]));
  });
  const sought = await resolve(core, caller, query);
  const stretchBefore = await stretchFinder(database, sought);
  const load = entryLoader(core, sought, [since, until]);
  const before = query.after ?? Infinity;
  const start = await positionAt(database, (since?.getTime() ?? 0) - disorderMs);
  const last = until
    ? await positionAt(database, until.getTime() + disorderMs)
    : (await journalEnd(database)).end;
  for (let end = Math.min(last, Math.ceil(before / longestEntry)); end > start;) {
    const stretch = await stretchBefore(end);
    if (!stretch) return;
    const entries = await load(stretch);
    for (const entry of entries) {
      for (let index = entry.headers.length - 1; index >= 0; index--) {
        const { type, correlationId } = headerAt(entry, index);
        const cursor = entry.position * longestEntry + index;
        const matches =
          (query.type ?? type) === type && (query.correlationId ?? correlationId) === correlationId;
        if (matches && cursor < before) yield { id: messageId(entry, index), cursor };
      }
    }
    end = entries[entriesPerLoad - 1]?.position ?? stretch[0];
    if (end > start) yield { cursor: end * longestEntry };
  }
}

async function resolve(core: Core, caller: Caller, query: MessageQuery): Promise<Sought> {
  const { view } = core;
  const { sender, channel, type, correlationId } = query;
  return {
    type,
    correlationId,
    senderId: sender === undefined ? undefined : (view.findMember(sender) ?? view.memberNamed(sender)).id,
    channelId: channel === undefined ? undefined : view.channelNamed(channel).id,
    among: caller.isAdministrator
      ? undefined
      : { senderId: caller.id, channelIds: await channelsOf(core, caller) },
  };
}

/** Where the owner filters, even the time that a search takes must not tell what the filter holds back. */
async function channelsOf(core: Core, caller: Caller): Promise<number[]> {
  const rows = await core.database.query<{ id: number; readerId: number | null }>(
    `SELECT id, NULL AS "readerId" FROM channels WHERE owner_id = $1 UNION ALL SELECT channel_id, reader_id
     FROM subscriptions WHERE member_id = $1 AND ended_at IS NULL AND reader_id IS NOT NULL`,
    [caller.id],
  );
  const isOpen = (readerId: number): boolean =>
    core.view.reader(readerId) !== undefined && !presentRules(core, readerId)?.gates.length;
  return rows.filter(({ readerId }) => readerId === null || isOpen(readerId)).map(({ id }) => id);
}

/** Loads the entries in a range of positions that are the first about their messages, and may have a match. */
function entryLoader(
  { database, view }: Core,
  { senderId, channelId, type, correlationId, among }: Sought,
  period: (Date | undefined)[],
): (positions: Range) => Promise<(Entry & { position: number })[]> {
  const noticesId = view.findMember(noticeSender)?.id;
  const texts = [type, correlationId].map((text) => (text === undefined ? null : JSON.stringify(text)));
  return (positions) =>
    selectEntries(
      database,
      `SELECT ${entryColumns}, position FROM journal
       WHERE position BETWEEN $2 AND $3 AND redriven_to IS NULL AND status <> 'repeat'
         AND coalesce(sender_id = $4, sender_id <> $5) AND coalesce(channel_id = $6, true)
         AND coalesce(recorded_at >= $7, true) AND coalesce(recorded_at < $8, true)
         AND ($9::text IS NULL OR strpos(headers::text, $9) > 0) AND ($10::text IS NULL OR strpos(headers::text, $10) > 0)
         AND ($1::integer IS NULL OR sender_id = $1 OR channel_id = ANY ($11))
         AND (is_arrival OR NOT EXISTS (SELECT FROM journal AS earlier WHERE stream = journal.stream
           AND number > journal.number - ${longestEntry} AND number <= journal.number
           AND number + count > journal.number AND position < journal.position))
       ORDER BY position DESC LIMIT ${entriesPerLoad}`,
      [among?.senderId, ...positions, senderId, noticesId, channelId, ...period, ...texts, among?.channelIds],
    );
}

/** Undefined if the caller may not know of it. A recipient learns only of its own delivery. */
async function describe(core: Core, caller: Caller, id: string): Promise<FoundMessage | undefined> {
  const { database, view } = core;
  const found = await findMessage(database, id);
  if (!found) return undefined;
  const { entry, index } = found;
  const readers = await readersOf(database, found);
  await view.catchUp();
  const channel = view.channel(entry.channelId);
  const oversees = scopeOf(caller) === null || [entry.senderId, channel.ownerId].includes(caller.id);
  if (!oversees && !(await maySee(core, caller.id, found))) return undefined;

  const counts = new Map<RecipientStatus, number>();
  for (const reader of readers.filter(({ memberId }) => oversees || memberId === caller.id)) {
    const { status } = standing(reader);
    counts.set(status, (counts.get(status) ?? 0) + 1);
  }
  const { type = null, correlationId = null, marks } = headerAt(entry, index);
  return {
    id,
    channel: channel.name,
    sender: view.member(entry.senderId).name,
    sentAt: new Date(entry.sentAt).toISOString(),
    type,
    correlationId,
    status: entry.status as FoundMessage['status'],
    isCopy: marks?.via?.id !== undefined,
    recipients: [...counts].map(([status, count]) => ({ status, count })),
  };
}
