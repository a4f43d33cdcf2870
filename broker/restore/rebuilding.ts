import { decodeParcel } from '../../sdk/protocol/parcel.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { Publisher } from '../amqp/publisher.js';
import type { Queue } from '../amqp/topology.js';
import type { PublicationLabel, Submission, SubmissionLabel } from '../interceptor/submission.js';
import { probationMs, prove } from '../journal/proven-queues.js';
import { mayHaveReceivedSql } from './reckoning.js';
import type { Site } from './site.js';

/** Nobody waits for these verdicts, so a rejection reaches its sender as a notice. */
const unawaited: SubmissionLabel = { gateway: { id: '', address: '' }, ticket: 0, version: 0 };

/** Declares the new incarnation's queues, and gives them their work. An idle mailbox's is left to its first use, as ever. */
export async function rebuild(site: Site): Promise<void> {
  const publisher = await site.rabbit.openPublisher();
  try {
    await declareQueues(site, publisher);
    await requeue(site, publisher);
  } finally {
    publisher.close();
  }
}

async function declareQueues(
  { database, rabbit: { topology }, undertaking }: Site,
  publisher: Publisher,
): Promise<void> {
  const lanes = await database.query<{ lane: number }>(
    'SELECT DISTINCT lane FROM channel_heads WHERE NOT dismantled',
  );
  for (const { lane } of lanes) await publisher.declare(topology.ownerQueue(lane));
  const readers = await database.query<{ id: number; channelId: number; last: number; isBehind: boolean }>(
    `SELECT id, channel_id AS "channelId", head.last_sequence AS last, head.last_sequence > settled_through AS "isBehind"
     FROM readers JOIN channel_heads AS head USING (channel_id)
     WHERE ended_at IS NULL AND (lane > 0 OR head.last_sequence > settled_through)`,
  );
  for (const { id, channelId, last, isBehind } of readers) {
    const queue = topology.readerQueue(channelId, id);
    await publisher.declare(queue);
    // Told how far it should have got, a reader fetches its backlog from PostgreSQL.
    const label: PublicationLabel = { incarnation: undertaking.incarnation, confirmedThrough: last };
    if (isBehind) await publisher.publish(queue, label);
  }
}

/**
 * Puts the messages that have no verdict into the new owner queues, in their order. Readers may have had them by the
 * shortcut, so the sequences that they are about to get count as handed out.
 */
async function requeue(site: Site, publisher: Publisher): Promise<void> {
  const { database, rabbit } = site;
  const lanes = await database.query<{ lane: number }>('SELECT DISTINCT lane FROM salvaged_submissions');
  await trust(
    site,
    publisher,
    lanes.map(({ lane }) => rabbit.topology.ownerQueue(lane)),
  );
  for (;;) {
    const rows = await database.query<{ position: number; lane: number; parcel: Buffer; lowest: number }>(
      `SELECT position, lane, parcel, (SELECT min(number) FROM salvaged_submissions WHERE stream = next.stream) AS lowest
       FROM salvaged_submissions AS next ORDER BY position LIMIT 16`,
    );
    if (rows.length === 0) return;
    const sent: { channel: number; count: number }[] = [];
    const confirms = rows.map(({ lane, parcel, lowest }) => {
      const batches = decodeParcel<null, Submission>(parcel).batches.map((batch) => {
        sent.push({ channel: batch.channelId, count: batch.sizes.length });
        // What a stream's first batch follows was decided after the backup, and will not come again.
        return { ...batch, after: (batch.after ?? 0) <= lowest ? 0 : batch.after };
      });
      return publisher.publish(rabbit.topology.ownerQueue(lane), unawaited, batches);
    });
    await Promise.all(confirms);
    await database.query(
      `WITH removed AS (DELETE FROM salvaged_submissions WHERE position = ANY ($1)),
       sent AS (
         SELECT channel, sum(count) AS count FROM json_to_recordset($2) AS batch (channel integer, count integer) GROUP BY 1),
       marked AS (
         UPDATE readers SET handed_through = handed_through + count FROM sent
         WHERE channel_id = channel AND ${mayHaveReceivedSql})
       UPDATE restores SET requeued = requeued + (SELECT sum(count) FROM sent) WHERE finished_at IS NULL`,
      [rows.map(({ position }) => position), JSON.stringify(sent)],
    );
  }
}

/** These queues are about to hold the only copy of messages, and so must be past their probation. */
async function trust({ database }: Site, publisher: Publisher, queues: Queue[]): Promise<void> {
  if (queues.length === 0) return;
  for (const queue of queues) await publisher.declare(queue);
  await pause(probationMs);
  for (const queue of queues) await publisher.declare(queue);
  await prove(database, queues);
}
