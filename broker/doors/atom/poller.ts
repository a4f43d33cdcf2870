import { setMaxListeners } from 'node:events';
import { Routine } from '../../../platform/routine.js';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { acquire, release } from '../../cluster/lease.js';
import type { DoorServices } from '../services.js';
import { Poll } from './poll.js';
import { feedColumns, type FeedRow, removeFeed } from './polled-feeds.js';

const tickMs = 500;
/** Polls under way in one gateway. A publisher whose feeds all hang fills only its own share. */
const mostPolls = { overall: 256, perMember: 32 };

/** Starts the polls that are due. Every gateway has one, and a lease gives each poll to one of them. */
export class Poller {
  private readonly routine: Routine;
  private readonly running = new Map<number, { memberId: number; finished: Promise<void> }>();

  constructor(private readonly services: DoorServices) {
    this.routine = new Routine('Polling feeds', tickMs, services.log, (signal) => this.startDue(signal));
  }

  /** Breaks off the polls that are under way. Their feeds stay due. */
  async close(): Promise<void> {
    await this.routine.stop();
    await Promise.all([...this.running.values()].map(({ finished }) => finished));
  }

  private async startDue(signal: AbortSignal): Promise<void> {
    const { database, log, presence } = this.services;
    if (!presence.isFresh) return;
    setMaxListeners(mostPolls.overall + 1, signal);
    const due = await database.query<{ id: number; memberId: number }>(
      `SELECT id, member_id AS "memberId" FROM (
         SELECT id, member_id, due_at, row_number() OVER (PARTITION BY member_id ORDER BY due_at) AS place
         FROM polled_feeds WHERE due_at <= now() AND id <> ALL ($1) AND NOT EXISTS (
           SELECT FROM leases JOIN live_gateways ON live_gateways.id = gateway_id
           WHERE kind = 'feed' AND key = polled_feeds.id AND gateway_id <> $2)) AS waiting
       WHERE place <= ${mostPolls.perMember} ORDER BY place, due_at LIMIT ${mostPolls.overall}`,
      [[...this.running.keys()], presence.self.id],
    );
    for (const { id, memberId } of due) {
      const own = [...this.running.values()].filter((poll) => poll.memberId === memberId).length;
      if (own >= mostPolls.perMember || this.running.size >= mostPolls.overall) continue;
      const finished = this.pollUnderLease(id, signal)
        .catch((error: unknown) => void log.warn('A poll broke off', { feed: id, cause: messageOf(error) }))
        .finally(() => this.running.delete(id));
      this.running.set(id, { memberId, finished });
    }
  }

  private async pollUnderLease(id: number, signal: AbortSignal): Promise<void> {
    const { database, presence, view } = this.services;
    const lease = await acquire(database, 'feed', id, presence.self.id);
    if (!lease || !('epoch' in lease)) return;
    try {
      // Another gateway may have polled it since it was found due.
      const [feed] = await database.query<FeedRow>(
        `SELECT ${feedColumns} FROM polled_feeds WHERE id = $1 AND due_at <= now()`,
        [id],
      );
      if (!feed) return;
      await view.catchUp();
      const hasEnded = view.member(feed.memberId).endedAt ?? view.channel(feed.channelId).endedAt;
      await (hasEnded ? removeFeed(database, id) : new Poll(this.services, feed, signal).run());
    } finally {
      await release(database, lease);
    }
  }
}
