import type { Batch } from '../../sdk/protocol/batch.js';
import type { Range } from '../../sdk/protocol/ranges.js';

/** How long readers get to settle a parcel before it is put into their queues after all. */
export const patienceMs = 250;

/** Numbered messages that follow each other without a gap. */
export interface Numbered {
  range: Range;
  batches: Batch[];
  weight: number;
}

/** A reader whose messages are being handed out on this gateway. */
export interface Taker {
  /** Whether it has kept nothing waiting for longer than `patienceMs`. */
  readonly isPrompt: boolean;
  /** It calls `acknowledge` once PostgreSQL shows that the reader no longer needs the parcel. */
  take(parcel: Numbered, acknowledge: () => void): void;
}

interface Outcomes {
  settled: () => void;
  /** The parcel must go into the readers' queues, ahead of any later one. */
  overdue: () => void;
}

/**
 * Hands parcels straight to readers that are on this gateway and keep up. Such a parcel stays in the owner queue
 * until all have settled it, so their own queues are spared the work, and a crash is no different from any other.
 */
export class Shortcut {
  private readonly awaited = new Map<number, Map<Outcomes, NodeJS.Timeout>>();

  /** The takers are this gateway's, by reader. */
  constructor(private readonly takers: ReadonlyMap<number, Taker>) {}

  /** Returns false, having done nothing, unless every reader can take the parcel. */
  offer(
    channelId: number,
    readers: readonly { readerId: number }[],
    parcel: Numbered,
    outcomes: Outcomes,
  ): boolean {
    if (readers.length === 0 || !readers.every(({ readerId }) => this.takers.get(readerId)?.isPrompt))
      return false;
    const awaited = this.awaited.get(channelId) ?? new Map<Outcomes, NodeJS.Timeout>();
    const timer = setTimeout(() => this.giveUp(channelId), patienceMs).unref();
    this.awaited.set(channelId, awaited.set(outcomes, timer));
    const outstanding = new Set(readers);
    const acknowledge = (reader: (typeof readers)[number]): void => {
      outstanding.delete(reader);
      if (outstanding.size > 0 || !awaited.delete(outcomes)) return;
      clearTimeout(timer);
      if (awaited.size === 0) this.awaited.delete(channelId);
      outcomes.settled();
    };
    for (const reader of readers) this.takers.get(reader.readerId)?.take(parcel, () => acknowledge(reader));
    return true;
  }

  /** Stops waiting for a channel's readers. */
  giveUp(channelId: number): void {
    const awaited = this.awaited.get(channelId);
    this.awaited.delete(channelId);
    for (const [outcomes, timer] of awaited ?? []) {
      awaited?.delete(outcomes);
      clearTimeout(timer);
      outcomes.overdue();
    }
  }

  giveUpAll(): void {
    for (const channelId of this.awaited.keys()) this.giveUp(channelId);
  }
}
