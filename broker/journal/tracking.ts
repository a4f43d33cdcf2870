import type { Sql } from '../../platform/database.js';
import type { Recipient, RecipientStatus, Tracking } from '../../sdk/protocol/api/messages.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';
import type { Core } from '../core.js';
import { isAddressedTo } from '../delivery/entitlement.js';
import { sequenceOf } from './entry.js';
import { type Found, longestEntry } from './lookup.js';

interface ReaderRow {
  readerId: number;
  memberId: number;
  /** The message's, which a redrive changes for this reader. */
  sequence: number;
  settledThrough: number;
  settledAbove: Range[];
  handedThrough: number;
  endReason: string | null;
  fate: { status: RecipientStatus | 'redriven'; reason: string } | null;
}

export async function track({ database, view }: Core, id: string, found: Found): Promise<Tracking> {
  const { entry, index } = found;
  const readers = await readersOf(database, found);
  await view.catchUp();
  const first = sequenceOf(entry);
  const problem = entry.outcome.status === 'rejected' ? entry.outcome.problem : undefined;
  return {
    id,
    channel: view.channel(entry.channelId).name,
    sender: view.member(entry.senderId).name,
    sentAt: new Date(entry.sentAt).toISOString(),
    status: entry.status as Tracking['status'],
    sequence: first && first + index,
    rejectedBy: entry.status === 'rejected' ? problem?.rejectedBy : undefined,
    reason: problem?.detail,
    recipients: readers.map((reader) => ({ member: view.member(reader.memberId).name, ...standing(reader) })),
  };
}

/** Everyone who could read the channel when the message was published, its sender aside. */
export async function readersOf(sql: Sql, { entry, index, redrives }: Found): Promise<ReaderRow[]> {
  const first = sequenceOf(entry);
  if (first === undefined) return [];
  const redriven = redrives.map(({ readerId, sequence }) => [readerId, sequence]);
  const readers = await sql.query<ReaderRow>(
    `SELECT id AS "readerId", member_id AS "memberId", message.sequence, settled_through AS "settledThrough",
       settled_above AS "settledAbove", handed_through AS "handedThrough", end_reason AS "endReason",
       (SELECT json_build_object('status', status, 'reason', reason) FROM non_deliveries
        WHERE reader_id = id AND sequence > message.sequence - ${longestEntry} AND sequence <= message.sequence
          AND sequence + count > message.sequence) AS fate
     FROM readers, LATERAL (SELECT coalesce(($3::json->>id::text)::bigint, $2) AS sequence) AS message
     WHERE channel_id = $1 AND first_sequence <= $2 AND $2 <= coalesce(last_sequence, $2) ORDER BY id`,
    [entry.channelId, first + index, JSON.stringify(Object.fromEntries(redriven))],
  );
  return readers.filter((reader) => isAddressedTo(reader, entry));
}

export function standing({ sequence, fate, endReason, ...cursor }: ReaderRow): Omit<Recipient, 'member'> {
  if (fate && fate.status !== 'redriven') return { status: fate.status, reason: fate.reason };
  const isSettled = sequence <= cursor.settledThrough || new RangeSet(cursor.settledAbove).has(sequence);
  if (isSettled && !fate) return { status: 'acknowledged' };
  if (endReason !== null) return { status: 'discarded', reason: endReason };
  return { status: sequence <= cursor.handedThrough && !fate ? 'delivered' : 'pending' };
}
