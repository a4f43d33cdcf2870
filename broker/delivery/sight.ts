/* The entitlement rule, for one message that is asked for by its id. */
import type { Filtering } from '../../admin-service/registry/filters.js';
import { moderates } from '../../admin-service/registry/rights.js';
import type { Reader } from '../../admin-service/registry/view.js';
import { gatesFor, looksBeyondType } from '../../extensions/filtering/rules.js';
import type { Candidate } from '../../extensions/filtering/sieve.js';
import type { Sql } from '../../platform/database.js';
import { type Batch, headerAt, messageId } from '../../sdk/protocol/batch.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import type { Core } from '../core.js';
import { sequenceOf } from '../journal/entry.js';
import { type Found, longestEntry } from '../journal/lookup.js';
import { findDeadLetter } from './dead-letters.js';
import { historyAccess, isAddressedTo, isInHistorySql, isShownInHistory } from './entitlement.js';
import type { Screening } from './screening.js';
import { messagesOf } from './sifted.js';
import { presentRules, shownBy, siftStored } from './sifting.js';

/** `part`: some of its fields, and none of its attachments. */
export type Sight = 'nothing' | 'part' | 'whole';

/** One time that a message was put into a reader's queue, and not taken back. */
interface Offer {
  sequence: number;
  /** Null unless it has ended without being acknowledged. */
  fate: string | null;
  isHanded: boolean;
  screening: Screening | null;
}

/**
 * How much of a message a member may see: its sender, a moderator while it is held, the owner while it is relayed,
 * and, as far as its present right to read goes, a reader that it went to or that finds it in the history.
 * Being an administrator does not count.
 */
export async function sightOf(core: Core, memberId: number, found: Found): Promise<Sight> {
  const { entry } = found;
  core.presence.requireFresh();
  if (entry.senderId === memberId) return 'whole';
  const channel = core.view.channel(entry.channelId);
  if (entry.status === 'held') return moderates(channel, memberId) ? 'whole' : 'nothing';
  if (entry.status === 'relayed') return channel.ownerId === memberId ? 'whole' : 'nothing';
  const reader = addressedReader(core, memberId, found);
  if (!reader) return 'nothing';
  const offers = await offersTo(core.database, reader, found);
  if (offers.length === 0 && !(await isInHistory(core, reader, found))) return 'nothing';

  const rules = presentRules(core, reader.readerId);
  if (!rules) return 'whole';
  const stored = await findStored(core.database, reader, found);
  if (!stored) return sightByDelivery(rules, offers, found);
  const [verdict] = await siftStored(core, reader, offers.length > 0 ? 'imposed' : 'sieve', [stored]);
  const shown = shownBy(verdict, stored);
  if (!shown) return 'nothing';
  return shown === stored ? 'whole' : 'part';
}

export async function maySee(core: Core, memberId: number, found: Found): Promise<boolean> {
  return (await sightOf(core, memberId, found)) !== 'nothing';
}

/** Whether a message went to a member that still has the right to read, and was neither withdrawn nor filtered out. */
export async function isRecipient(core: Core, memberId: number, found: Found): Promise<boolean> {
  core.presence.requireFresh();
  const reader = addressedReader(core, memberId, found);
  if (!reader) return false;
  const offers = await offersTo(core.database, reader, found);
  if (!presentRules(core, reader.readerId)) return offers.length > 0;
  // Handing out passes over what has ended unseen, and that was perhaps never judged.
  return offers.some(({ isHanded, fate }) => isHanded && (fate === null || fate === 'dead-lettered'));
}

function addressedReader({ view }: Core, memberId: number, { entry }: Found): Reader | undefined {
  const reader = view.reader(view.subscription(entry.channelId, memberId)?.readerId ?? 0);
  return reader && sequenceOf(entry) !== undefined && isAddressedTo(reader, entry) ? reader : undefined;
}

function offersTo(
  sql: Sql,
  { readerId }: Reader,
  { entry, index, redrives, replays }: Found,
): Promise<Offer[]> {
  const copies = [...redrives, ...replays].filter((copy) => copy.readerId === readerId);
  return sql.query(
    `SELECT copy AS sequence, status AS fate, copy <= handed_through AS "isHanded", screening
     FROM readers, unnest($2::bigint[]) AS copy LEFT JOIN LATERAL (SELECT status FROM non_deliveries
       WHERE reader_id = $1 AND sequence > copy - ${longestEntry} AND sequence <= copy AND sequence + count > copy
     ) AS ending ON true
     WHERE id = $1 AND first_sequence <= copy AND coalesce(status, '') NOT IN ('withdrawn', 'filtered')`,
    [readerId, [(sequenceOf(entry) ?? 0) + index, ...copies.map(({ sequence }) => sequence)]],
  );
}

async function isInHistory(core: Core, reader: Reader, { entry, index }: Found): Promise<boolean> {
  const access = await historyAccess(core, reader);
  if (!access) return false;
  const sequence = sequenceOf(entry) ?? 0;
  const [kept] = await core.database.query<{ withdrawn: number[] | null }>(
    `SELECT withdrawn FROM journal WHERE ${isInHistorySql} AND sequence = $3`,
    [access.channelId, access.keepSeconds, sequence],
  );
  return kept !== undefined && isShownInHistory(access, { ...entry, ...kept, sequence }, index);
}

/** The message with its body, if the journal keeps that or it is the reader's dead letter. */
async function findStored(
  sql: Sql,
  { readerId }: Reader,
  { entry, index }: Found,
): Promise<Candidate | undefined> {
  const [kept] = await sql.query<{ parcel: Buffer }>(
    'SELECT parcel FROM journal WHERE channel_id = $1 AND sequence = $2 AND parcel IS NOT NULL',
    [entry.channelId, sequenceOf(entry)],
  );
  if (kept) return decodeParcel<unknown, Batch>(kept.parcel).batches.flatMap(messagesOf)[index];
  const letter = await findDeadLetter(sql, readerId, messageId(entry, index));
  return letter && { batch: letter.stamps, index: 0, body: letter.body };
}

/** Without the body, only delivery can vouch for a message: by having passed it through the present gates. */
function sightByDelivery(rules: Filtering, offers: Offer[], { entry, index }: Found): Sight {
  const gates = gatesFor(rules, headerAt(entry, index).type);
  if (offers.length === 0 || gates.some((gate) => gate.length === 0)) return 'nothing';
  if (!gates.flat().some(looksBeyondType)) return 'whole';
  const hasPassed = offers.some(
    ({ sequence, fate, screening }) =>
      fate === null &&
      screening?.gatesKey === rules.gatesKey &&
      screening.first <= sequence &&
      sequence <= screening.last,
  );
  if (!hasPassed) return 'nothing';
  return gates.flat().some(({ fields }) => fields) ? 'part' : 'whole';
}
