/*
 * Reading a feed acknowledges nothing, since a receiver may yet come for the same messages. Until one does, what the
 * feed has offered does not count as backlog, and it ends when it leaves the history.
 */
import { messageOf } from '../../../sdk/protocol/errors.js';
import type { Range } from '../../../sdk/protocol/ranges.js';
import type { Fate } from '../../delivery/non-deliveries.js';
import type { DoorServices } from '../services.js';

const endedAtOnce = 10_000;
/** The one fate that is no mishap, and of which senders get no notice. */
const fate: Fate = {
  status: 'filtered',
  reason: 'Offered in the feed, which is all that the recipient reads',
};
const readsOnlyFeed = 'id = $1 AND handed_through < first_sequence';

/** `history` is all that the reader's feed has now. After a gap, nothing counts as offered until that is settled. */
export async function noteOffer(services: DoorServices, readerId: number, history: Range): Promise<void> {
  const [first, last] = history;
  await services.database.query(
    `UPDATE readers SET offered_through = $3
     WHERE ${readsOnlyFeed} AND offered_through < $3 AND greatest(settled_through, offered_through) + 1 >= $2`,
    [readerId, first, last],
  );
  // The page need not wait for this, and the next reading takes up whatever is left.
  endOfferedBefore(services, readerId, first).catch((error: unknown) => {
    services.log.info("A feed reader's old messages were not ended", { readerId, cause: messageOf(error) });
  });
}

async function endOfferedBefore(
  { database, deliveries }: DoorServices,
  readerId: number,
  first: number,
): Promise<void> {
  const [reader] = await database.query<{ settled: number; offered: number }>(
    `SELECT settled_through AS settled, offered_through AS offered FROM readers WHERE ${readsOnlyFeed}`,
    [readerId],
  );
  const last = Math.min(reader?.offered ?? 0, first - 1);
  if (!reader || last <= reader.settled) return;
  for (let from = reader.settled + 1; from <= last; from += endedAtOnce) {
    const range: Range = [from, Math.min(from + endedAtOnce - 1, last)];
    await deliveries.counters.call(readerId, 'end', { range, fate });
  }
  // Only a consumer takes them out of the reader's queue.
  await deliveries.counters.call(readerId, 'open', undefined);
}
