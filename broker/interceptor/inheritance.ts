import type { Core } from '../core.js';
import { loadUnconfirmed } from './due.js';
import type { FanOut } from './fan-out.js';
import type { Interceptor } from './interceptor.js';

/** How long after the owner queue has been read to its end a missing parcel is given up. */
const inheritanceMs = 3000;

/** The messages that an earlier run of a lane numbered, without seeing their fan-out confirmed. */
export class Inheritance {
  private caughtUpAt = Infinity;

  constructor(private readonly core: Core) {}

  /** Pending rows and changed messages are published again from here, and parcels as the owner queue gives them back. */
  async publishStored(interceptor: Interceptor, fanOut: FanOut): Promise<void> {
    const { database, view } = this.core;
    await view.catchUp();
    const channelIds = [...interceptor.unsettled].map(({ channelId }) => channelId);
    for (const { channelId, batch } of await loadUnconfirmed(database, channelIds)) {
      await fanOut.bind(interceptor.head(channelId));
      await fanOut.publish(interceptor.head(channelId), [batch]);
    }
  }

  /** Says that the owner queue has given back all that it had. */
  noteCaughtUp(): void {
    this.caughtUpAt = Math.min(this.caughtUpAt, performance.now());
  }

  /**
   * Gives up what the owner queue has lost, and calls back with each channel. Once told, its readers refill those
   * messages from the journal or report them lost.
   */
  giveUpLost(interceptor: Interceptor, announce: (channelId: number) => void): void {
    if (performance.now() - this.caughtUpAt < inheritanceMs) return;
    for (const head of interceptor.unsettled) {
      const { channelId } = head;
      for (const range of head.published.missing([1, head.inheritedThrough])) {
        this.core.log.error('The owner queue no longer has messages that were numbered', {
          channelId,
          range,
        });
        head.published.add(range);
        head.confirmed.add(range);
        announce(channelId);
      }
    }
  }
}
