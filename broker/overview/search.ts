/*
 * The journal has every message's header, but no index by it, which each send would have to pay for.
 * So a search reads it backwards, a stretch at a time, and hands back its place when its time is up.
 */
import type { Caller } from '../../platform/http/route.js';
import type { RecipientStatus } from '../../sdk/protocol/api/messages.js';
import type { FoundMessage, FoundMessages, MessageQuery } from '../../sdk/protocol/api/overview.js';
import { headerAt, messageId } from '../../sdk/protocol/batch.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { presentRules } from '../delivery/sifting.js';
import { maySee } from '../delivery/sight.js';
import { type Entry, entryColumns, selectEntries } from '../journal/entry.js';
import { findMessage, longestEntry } from '../journal/lookup.js';
import { readersOf, standing } from '../journal/tracking.js';
import { disorderMs, journalEnd, positionAt } from './journal-time.js';
import { scopeOf } from './scope.js';

const stretch = 5000;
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
  const load = entryLoader(core, caller, query, [since, until]);
  const before = query.after ?? Infinity;
  const start = await positionAt(database, (since?.getTime() ?? 0) - disorderMs);
  const last = until
    ? await positionAt(database, until.getTime() + disorderMs)
    : (await journalEnd(database)).end;
  for (let end = Math.min(last, Math.ceil(before / longestEntry)); end > start;) {
    const entries = await load(end - stretch, end);
    for (const entry of entries) {
      for (let index = entry.headers.length - 1; index >= 0; index--) {
        const { type, correlationId } = headerAt(entry, index);
        const cursor = entry.position * longestEntry + index;
        const matches =
          (query.type ?? type) === type && (query.correlationId ?? correlationId) === correlationId;
        if (matches && cursor < before) yield { id: messageId(entry, index), cursor };
      }
    }
    end = entries[entriesPerLoad - 1]?.position ?? end - stretch;
    if (end > start) yield { cursor: end * longestEntry };
  }
}

/** Loads the entries between two positions that are the first about their messages, and may have a match. */
function entryLoader(
  core: Core,
  caller: Caller,
  { sender, channel, type, correlationId }: MessageQuery,
  period: (Date | undefined)[],
): (from: number, before: number) => Promise<(Entry & { position: number })[]> {
  const { database, view } = core;
  const noticesId = view.findMember(noticeSender)?.id;
  const senderId = sender === undefined ? null : (view.findMember(sender) ?? view.memberNamed(sender)).id;
  const channelId = channel === undefined ? null : view.channelNamed(channel).id;
  // Where the owner filters, even the time that a search takes must not tell what the filter holds back.
  const readerIds = view
    .allReaders()
    .filter(({ memberId, readerId }) => memberId === caller.id && !presentRules(core, readerId)?.gates.length)
    .map(({ readerId }) => readerId);
  const texts = [type, correlationId].map((text) => (text === undefined ? null : JSON.stringify(text)));
  return (from, before) =>
    selectEntries(
      database,
      `SELECT ${entryColumns}, position FROM journal
       WHERE position >= $2 AND position < $3 AND redriven_to IS NULL AND status <> 'repeat'
         AND coalesce(sender_id = $4, sender_id <> $5) AND coalesce(channel_id = $6, true)
         AND coalesce(recorded_at >= $7, true) AND coalesce(recorded_at < $8, true)
         AND ($9::text IS NULL OR strpos(headers::text, $9) > 0) AND ($10::text IS NULL OR strpos(headers::text, $10) > 0)
         AND ($1::integer IS NULL OR sender_id = $1 OR channel_id IN (
           SELECT id FROM channels WHERE owner_id = $1 UNION SELECT channel_id FROM readers WHERE id = ANY ($11)))
         AND (is_arrival OR NOT EXISTS (SELECT FROM journal AS earlier WHERE stream = journal.stream
           AND number > journal.number - ${longestEntry} AND number <= journal.number
           AND number + count > journal.number AND position < journal.position))
       ORDER BY position DESC LIMIT ${entriesPerLoad}`,
      [scopeOf(caller), from, before, senderId, noticesId, channelId, ...period, ...texts, readerIds],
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
