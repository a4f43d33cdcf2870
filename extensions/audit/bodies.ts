import { hash } from 'node:crypto';
import type { Sql } from '../../platform/database.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { type Form, runOf } from './events.js';
import { type Slot, slotsOf } from './manifest.js';
import { loadRecords, type StoredRecord } from './stored.js';
import { termsFor } from './terms.js';
import type { Trails } from './trails.js';

/** What one verdict on a message has of its contents. */
interface Mention {
  position: number;
  eventId?: number;
  ownerId?: number;
  slots: Partial<Record<Form, Slot>>;
}

const whyMissing = {
  'not-kept': 'Only the digest of this body was recorded',
  erased: 'The body was erased on request',
  aged: 'The body was erased when its time had passed',
};

/** For the channel's owner, and only if it also was when the body was recorded. */
export async function readBody(
  trails: Trails,
  { trailId, ownerId }: { trailId: number; ownerId: number },
  id: string,
  form: Form,
): Promise<Buffer> {
  await trails.catchUp(trailId);
  const mentions = await findMentions(trails.database, trailId, id);
  // A resend under the same key makes another copy.
  const copies = mentions.flatMap(({ slots: { [form]: slot }, ...place }) =>
    slot ? { ...slot, ...place } : [],
  );
  if (copies.length === 0) throw new QuaysideError('not_found', `The message has no ${form} body on record`);
  const own = copies.filter((copy) => copy.ownerId === ownerId);
  const copy = own.find(({ state }) => state === 'kept') ?? own[0];
  if (!copy)
    throw new QuaysideError('forbidden', 'The body was recorded while another member owned the channel');
  if (copy.state !== 'kept') throw new QuaysideError('not_found', whyMissing[copy.state]);

  const [row] = await trails.database.query<{ body: Buffer }>(
    `SELECT substring(bodies FROM $2 FOR $3) AS body FROM audit_contents
     WHERE event_id = $1 AND bodies IS NOT NULL AND $4 <> ALL (erased)`,
    [copy.eventId, copy.offset + 1, copy.size, copy.slot],
  );
  if (!row) throw new QuaysideError('not_found', 'The body has just been erased');
  if (hash('sha256', row.body) !== copy.sha256)
    throw new QuaysideError('corrupted', 'The stored body does not match its digest');
  return row.body;
}

/** Overwrites every copy of a message's body with zeros, and drops the reasons that may quote it. Counts the records. */
export async function eraseBody(
  trails: Trails,
  trailId: number,
  request: { id: string; by: string; reason: string },
): Promise<number> {
  const records: number[] = [];
  await trails.intervene(trailId, async (sql, head) => {
    if (head.hold)
      throw new QuaysideError('conflict', `Nothing can be erased under the legal hold of ${head.hold.by}`);
    for (const mention of await findMentions(sql, trailId, request.id)) {
      if (await eraseAt(sql, mention, head.position + 1)) records.push(mention.position);
    }
    return records.length > 0 ? { kind: 'erased', ...request, records } : undefined;
  });
  return records.length;
}

/** Returns whether there was anything to erase. */
async function eraseAt(sql: Sql, { eventId, slots }: Mention, erasure: number): Promise<boolean> {
  const kept = Object.values(slots).filter(({ state }) => state === 'kept');
  for (const { offset, size, slot } of kept) {
    await sql.query(
      `UPDATE audit_contents SET bodies = overlay(bodies PLACING $2 FROM $3), erased = erased || $4::integer,
         last_erasure = $5 WHERE event_id = $1`,
      [eventId, Buffer.alloc(size), offset + 1, slot, erasure],
    );
  }
  const reasons = await sql.query(
    'UPDATE audit_contents SET reason = NULL WHERE event_id = $1 AND reason IS NOT NULL RETURNING 1',
    [eventId],
  );
  return kept.length + reasons.length > 0;
}

async function findMentions(sql: Sql, trailId: number, id: string): Promise<Mention[]> {
  const mentions: Mention[] = [];
  const terms = termsFor({ id });
  for (let after: number | undefined = 0; after !== undefined;) {
    const records = await loadRecords(sql, {
      trailId,
      terms,
      positions: [after + 1, Number.MAX_SAFE_INTEGER],
    });
    mentions.push(...records.flatMap((stored) => mentionsIn(stored, id)));
    after = records.at(-1)?.position;
  }
  if (mentions.length === 0)
    throw new QuaysideError('not_found', `There is no message ${JSON.stringify(id)} on record`);
  return mentions;
}

function mentionsIn({ position, record, contents }: StoredRecord, id: string): Mention[] {
  if (record.kind !== 'verdict') return [];
  const run = runOf(record);
  return slotsOf(record, contents)
    .filter((_slots, index) => messageId(run, index) === id)
    .map((slots) => ({ position, eventId: contents?.eventId, ownerId: contents?.ownerId, slots }));
}
