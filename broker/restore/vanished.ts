import type { Remains } from './old-queues.js';
import type { Site } from './site.js';

/**
 * A queue that the backup knows, and that a surviving RabbitMQ lacks, was most likely deleted when its reader's right
 * was revoked. Such subscriptions are paused, so that no webhook is served before their owners have had a look.
 */
export async function pauseVanished(
  { database, undertaking, view }: Site,
  { topology, readerQueues }: Remains,
): Promise<void> {
  const hasSurvived = undertaking.note?.incarnation === undertaking.formerIncarnation;
  const survivors = new Set(readerQueues.map(({ id }) => id));
  const states = await database.query<{ name: string }>('SELECT name FROM queue_states WHERE is_proven');
  const known = new Set(states.map(({ name }) => name));
  const vanished = view.allReaders().filter(({ channelId, readerId }) => {
    const wasThere = known.has(topology.readerQueue(channelId, readerId).name);
    return hasSurvived && wasThere && !survivors.has(readerId) && view.channel(channelId).kind === 'ordinary';
  });
  const names = vanished.map(({ channelId, memberId }) => ({
    channel: view.channel(channelId).name,
    member: view.member(memberId).name,
  }));
  // Only once: a later run finds that the restore itself has deleted the queues.
  await database.query(
    `WITH first AS (UPDATE restores SET paused = $2 WHERE finished_at IS NULL AND paused IS NULL RETURNING 1),
     changed AS (UPDATE registry SET version = version + 1 WHERE EXISTS (SELECT FROM first) RETURNING version),
     forgotten AS (DELETE FROM queue_states WHERE EXISTS (SELECT FROM first))
     UPDATE subscriptions SET paused = true, version = changed.version FROM changed WHERE id = ANY ($1)`,
    [vanished.map(({ id }) => id), JSON.stringify(names)],
  );
}
