/* Which messages are for a reader. Its filters (`filteringOf`) then narrow that: in screen.ts, sifting.ts and sight.ts. */
import type { Reader } from '../../admin-service/registry/view.js';
import { defaults } from '../../extensions/history/settings.js';
import { onlyRow } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { expiryOf } from '../../sdk/protocol/envelope.js';
import type { Core } from '../core.js';

/** Every reader's queue gets every message of the channel; this says which of them are for the reader. */
export function isAddressedTo(
  reader: Pick<Reader, 'memberId' | 'readerId'>,
  message: Pick<Batch, 'senderId' | 'redrivenTo'>,
): boolean {
  return message.senderId !== reader.memberId && (message.redrivenTo ?? reader.readerId) === reader.readerId;
}

/**
 * The same rule, for a query that joins `journal` and `readers`. Put so that PostgreSQL expects most rows to pass,
 * or it would read and sort a whole backlog to find its first entry.
 */
export const isAddressedToSql =
  'journal.sender_id <> readers.member_id AND (journal.redriven_to IS NULL OR journal.redriven_to = readers.id)';

/** The part of a channel's history that is open to a reader. */
export interface HistoryAccess {
  channelId: number;
  readerId: number;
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
  return { channelId, readerId, firstSequence: allowEarlier ? 1 : onlyRow(rows).first, keepSeconds };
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
