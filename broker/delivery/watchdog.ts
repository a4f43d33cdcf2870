import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Lanes } from '../interceptor/lanes.js';
import type { Window } from './window.js';

/** Rounds without progress before the interceptor is asked for a sign, and again before the consumer is given up. */
const patience = 2;

/**
 * Finds windows that should have had more than they have. If the last messages are missing, no later parcel will
 * show it, so the interceptor is asked to send one. If even that does not come, the consumer has died without a
 * word, as happens when a queue is deleted while one of its nodes is down.
 */
export class Watchdog {
  private readonly stuck = new WeakMap<Window, { at: number; rounds: number }>();

  constructor(
    private readonly core: Core,
    private readonly lanes: Lanes,
  ) {}

  async inspect(windows: Window[]): Promise<void> {
    if (windows.length === 0) return;
    const heads = await this.core.database.query<{ id: number; confirmed: number }>(
      'SELECT channel_id AS id, confirmed_through AS confirmed FROM channel_heads WHERE channel_id = ANY ($1)',
      [[...new Set(windows.map(({ reader }) => reader.channelId))]],
    );
    const confirmed = new Map(heads.map((head) => [head.id, head.confirmed]));
    const toAnnounce = new Set<number>();
    for (const window of windows) {
      const { channelId } = window.reader;
      const rounds = this.roundsStuck(window, confirmed.get(channelId) ?? 0);
      if (rounds === patience) toAnnounce.add(channelId);
      if (rounds > 2 * patience) window.close(new Error('Nothing came, although messages are waiting'));
    }
    // Not awaited: a lane that is failing over must not delay the next round.
    for (const channelId of toAnnounce) this.lanes.announce(channelId).catch(ignore);
  }

  private roundsStuck(window: Window, confirmedThrough: number): number {
    if (window.next > confirmedThrough || window.isFull || window.hasGap) {
      this.stuck.delete(window);
      return 0;
    }
    const before = this.stuck.get(window);
    const rounds = before?.at === window.next ? before.rounds + 1 : 1;
    this.stuck.set(window, { at: window.next, rounds });
    return rounds;
  }
}
