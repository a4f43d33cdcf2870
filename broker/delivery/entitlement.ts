import type { Reader } from '../../admin-service/registry/view.js';
import { defaults } from '../../extensions/history/settings.js';
import { onlyRow } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { expiryOf } from '../../sdk/protocol/envelope.js';
import type { Core } from '../core.js';
import { sequenceOf } from '../journal/entry.js';
import type { Found } from '../journal/lookup.js';

/** Every reader's queue gets every message of the channel; this says which of them are for the reader. */
export function isAddressedTo(
  reader: Pick<Reader, 'memberId' | 'readerId'>,
  message: Pick<Batch, 'senderId' | 'redrivenTo'>,
): boolean {
  return message.senderId !== reader.memberId && (message.redrivenTo ?? reader.readerId) === reader.readerId;
}

/** The same rule, for a query that joins `journal` and `readers`. */
export const isAddressedToSql =
  'journal.sender_id <> readers.member_id AND coalesce(journal.redriven_to, readers.id) = readers.id';

/** The part of a channel's history that is open to a reader. */
export interface HistoryAccess {
  channelId: number;
  firstSequence: number;
  keepSeconds: number;
}

/** Undefined unless the channel has history on. */
export async function historyAccess(
  { database, presence, view }: Core,
  { channelId, readerId }: Pick<Reader, 'channelId' | 'readerId'>,
): Promise<HistoryAccess | undefined> {
  presence.requireFresh();
  const history = view.extensionsOn(channelId).find(({ name }) => name === 'history');
  if (!history) return undefined;
  const { keepSeconds, allowEarlier } = { ...defaults, ...history.settings };
  const rows = await database.query<{ first: number }>(
    'SELECT first_sequence AS first FROM readers WHERE id = $1',
    [readerId],
  );
  return { channelId, firstSequence: allowEarlier ? 1 : onlyRow(rows).first, keepSeconds };
}

/** Whether a row of `journal` is in the history of channel $1, whose present `keepSeconds` are $2. */
export const isInHistorySql = `channel_id = $1 AND keep_until > now() AND recorded_at > now() - $2 * interval '1 s'`;

/** Whether a reader gets one of the messages in such a row. */
export function isShownInHistory(
  access: HistoryAccess,
  run: Pick<Batch, 'headers' | 'sentAt' | 'sequence'> & { withdrawn: number[] | null },
  index: number,
): boolean {
  const sequence = run.sequence + index;
  const hasExpired = (expiryOf(run, index) ?? Infinity) <= Date.now();
  return sequence >= access.firstSequence && !hasExpired && !run.withdrawn?.includes(index);
}

/**
 * Whether a member may see a message's body and attachments: its sender, the owner while it is held, and, for as
 * long as its right to read lasts, a reader that it went to or that finds it in the history. Being an administrator
 * does not count.
 */
export async function maySee(core: Core, memberId: number, found: Found): Promise<boolean> {
  const { database, presence, view } = core;
  const { entry, index } = found;
  presence.requireFresh();
  if (entry.senderId === memberId) return true;
  if (entry.status === 'held' || entry.status === 'relayed')
    return view.channel(entry.channelId).ownerId === memberId;
  const first = sequenceOf(entry);
  const readerId = view.subscription(entry.channelId, memberId)?.readerId;
  if (first === undefined || !readerId || !isAddressedTo({ memberId, readerId }, entry)) return false;

  if (await isRecipient(core, memberId, found)) return true;

  const access = await historyAccess(core, { channelId: entry.channelId, readerId });
  if (!access) return false;
  const [kept] = await database.query<{ withdrawn: number[] | null }>(
    `SELECT withdrawn FROM journal WHERE ${isInHistorySql} AND sequence = $3`,
    [access.channelId, access.keepSeconds, first],
  );
  return kept !== undefined && isShownInHistory(access, { ...entry, ...kept, sequence: first }, index);
}

/** Whether a message went to a member that still has the right to read, and was neither withdrawn nor filtered out. */
export async function isRecipient(
  { database, presence, view }: Core,
  memberId: number,
  found: Found,
): Promise<boolean> {
  const { entry, index, replays } = found;
  presence.requireFresh();
  const first = sequenceOf(entry);
  const readerId = view.subscription(entry.channelId, memberId)?.readerId;
  if (first === undefined || !readerId || !isAddressedTo({ memberId, readerId }, entry)) return false;
  const replayed = replays.filter((replay) => replay.readerId === readerId).map(({ sequence }) => sequence);
  const wentToReader = await database.query(
    `SELECT FROM readers, unnest($2::bigint[]) AS copy WHERE id = $1 AND first_sequence <= copy
       AND NOT EXISTS (SELECT FROM non_deliveries WHERE reader_id = $1 AND status = 'withdrawn' AND sequence = copy)`,
    [readerId, [first + index, ...replayed]],
  );
  return wentToReader.length > 0;
}
