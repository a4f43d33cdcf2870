import type { Sql } from '../../platform/database.js';
import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { RangeSet } from '../../sdk/protocol/ranges.js';
import { isAddressedTo } from '../delivery/entitlement.js';
import { type Entry, idsOf, insertEntries, sequenceOf } from '../journal/entry.js';
import { keyHashOf } from '../journal/identity.js';
import { entriesAbout, entriesNumbering } from '../journal/lookup.js';
import { record, recordedAs } from '../journal/recording.js';
import type { Site } from './site.js';

/** Enters into the journal, under the sequences that they have, whichever of these were published after the backup. */
export async function adopt(sql: Sql, site: Site, channelId: number, batch: Batch): Promise<void> {
  const known = new RangeSet();
  for (const entry of await entriesNumbering(sql, channelId, sequencesOf(batch))) {
    const first = sequenceOf(entry) ?? 0;
    known.add([first, first + entry.headers.length - 1]);
  }
  for (const range of known.missing(sequencesOf(batch)))
    await enter(sql, site, channelId, sliceSequences(batch, range));
}

async function enter(sql: Sql, { chains, view }: Site, channelId: number, batch: Batch): Promise<void> {
  const { senderId, stream, number, sentAt, headers, redrivenTo, sequence } = batch;
  const count = headers.length;
  const { recorders, traits } = chains.on(channelId);
  // If they were held or scheduled at the time of the backup, their arrival is in the journal.
  const isArrival =
    redrivenTo === undefined && (await entriesAbout(sql, [{ stream, number, count }])).length === 0;
  const recipients = view.readersOf(channelId).filter((reader) => isAddressedTo(reader, batch)).length;
  const keepSeconds = redrivenTo === undefined ? traits.keepsSeconds : undefined;
  const entry: Entry = {
    ...{ channelId, senderId, stream, number, sentAt, headers, redrivenTo, isArrival, keepSeconds },
    status: 'published',
    outcome: { count, status: 'published', sequence, recipients },
    kept: keepSeconds === undefined ? undefined : batch,
  };
  await insertEntries(sql, [entry]);
  const keys = headers.flatMap(({ id }, index) =>
    isArrival && id ? { id, hash: keyHashOf(id), number: number + index } : [],
  );
  await sql.query(
    `WITH published AS (
       DELETE FROM pending WHERE channel_id = $1 AND message_id = ANY ($6) AND stream = $2 AND sequence IS NULL
         AND redriven_to IS NOT DISTINCT FROM $3),
     head AS (UPDATE channel_heads SET last_sequence = greatest(last_sequence, $4) WHERE channel_id = $1)
     INSERT INTO idempotency_keys (key_hash, message_id, stream, number)
     SELECT hash, id, $2, number FROM json_to_recordset($5) AS key (hash text, id text, number bigint)
     ON CONFLICT (key_hash, message_id) DO UPDATE SET stream = excluded.stream, number = excluded.number, created_at = now()
       WHERE idempotency_keys.by_transaction IS NOT TRUE`,
    [channelId, stream, redrivenTo, sequencesOf(batch)[1], JSON.stringify(keys), idsOf(batch)],
  );
  const isChanged = headers.some(({ marks }) => marks?.transformed);
  await record(sql, recorders, [
    {
      ...recordedAs(entry, batch.sender),
      published: batch,
      received: isArrival && !isChanged ? batch : undefined,
      changed: isChanged ? batch : undefined,
    },
  ]);
}
