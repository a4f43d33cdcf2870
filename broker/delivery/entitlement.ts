import type { Reader } from '../../admin-service/registry/view.js';
import { onlyRow } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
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

/**
 * Whether a member may see a message's body and attachments: its sender, the owner while it is held, and a
 * recipient for as long as its right to read lasts. Being an administrator does not count.
 */
export async function maySee(
  { database, presence, view }: Core,
  memberId: number,
  { entry, index }: Found,
): Promise<boolean> {
  presence.requireFresh();
  if (entry.senderId === memberId) return true;
  if (entry.status === 'held') return view.channel(entry.channelId).ownerId === memberId;
  const first = sequenceOf(entry);
  const readerId = view.subscription(entry.channelId, memberId)?.readerId;
  if (first === undefined || !readerId || !isAddressedTo({ memberId, readerId }, entry)) return false;
  const rows = await database.query<{ entitled: boolean }>(
    `SELECT first_sequence <= $2 AND NOT EXISTS (SELECT FROM non_deliveries
       WHERE reader_id = $1 AND status = 'withdrawn' AND sequence = $2) AS entitled
     FROM readers WHERE id = $1`,
    [readerId, first + index],
  );
  return onlyRow(rows).entitled;
}
