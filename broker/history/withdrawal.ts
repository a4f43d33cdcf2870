import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import { sequenceOf } from '../journal/entry.js';
import type { Found } from '../journal/lookup.js';

/** Hides a published message in the history, and ends the replayed copies of it that have not been handed out. */
export async function withdrawFromHistory(
  { database, deliveries, view }: Core & { deliveries: Deliveries },
  { entry, index, replays }: Found,
  reason: string,
): Promise<void> {
  await database.query(
    `UPDATE journal SET withdrawn = array_remove(withdrawn, $3) || $3::integer
     WHERE channel_id = $1 AND sequence = $2 AND keep_until IS NOT NULL`,
    [entry.channelId, sequenceOf(entry), index],
  );
  for (const { readerId, sequence } of replays) {
    if (!view.reader(readerId)) continue;
    const fate = { status: 'withdrawn', reason } as const;
    await deliveries.counters.call(readerId, 'end', { range: [sequence, sequence], fate });
  }
}
