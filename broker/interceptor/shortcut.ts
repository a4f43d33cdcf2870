import { type Batch, sum } from '../../sdk/protocol/batch.js';
import { KiB } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';

/** How long readers get to settle a parcel before it is put into their queues after all. */
export const patienceMs = 250;

/** About what RabbitMQ moves through one queue. */
const queuedBytesPerMs = 250 * KiB;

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

interface Awaited extends Outcomes {
  since: number;
  /** How long the way through the queues would take. */
  queuedMs: number;
  timer: NodeJS.Timeout;
}

/**
 * Hands parcels straight to readers that are on this gateway and keep up. Such a parcel stays in the owner queue
 * until all have settled it, so their own queues are spared the work, and a crash is no different from any other.
 */
export class Shortcut {
  private readonly byChannel = new Map<number, Set<Awaited>>();
  private hurrying: NodeJS.Timeout | undefined;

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
    const awaited: Awaited = {
      ...outcomes,
      since: performance.now(),
      queuedMs: ((1 + readers.length) * parcel.weight) / queuedBytesPerMs,
      timer: setTimeout(() => this.giveUp(channelId), patienceMs).unref(),
    };
    this.byChannel.set(channelId, (this.byChannel.get(channelId) ?? new Set()).add(awaited));
    const outstanding = new Set(readers);
    for (const reader of readers) {
      this.takers.get(reader.readerId)?.take(parcel, () => {
        if (outstanding.delete(reader) && outstanding.size === 0) this.settle(channelId, awaited);
      });
    }
    return true;
  }

  /** For when senders are about to wait for the readers, which they must not do for longer than for the queues. */
  hurry(): void {
    const all = [...this.byChannel.values()].flatMap((parcels) => [...parcels]);
    if (all.length === 0) return;
    const dueAt = Math.min(...all.map(({ since }) => since)) + sum(all.map(({ queuedMs }) => queuedMs));
    const giveUpAll = (): void => [...this.byChannel.keys()].forEach((channelId) => this.giveUp(channelId));
    clearTimeout(this.hurrying);
    if (dueAt <= performance.now()) giveUpAll();
    else this.hurrying = setTimeout(giveUpAll, dueAt - performance.now()).unref();
  }

  /** Stops waiting for a channel's readers. */
  giveUp(channelId: number): void {
    const parcels = this.byChannel.get(channelId) ?? [];
    this.byChannel.delete(channelId);
    for (const { timer, overdue } of parcels) {
      clearTimeout(timer);
      overdue();
    }
  }

  private settle(channelId: number, awaited: Awaited): void {
    const parcels = this.byChannel.get(channelId);
    if (!parcels?.delete(awaited)) return;
    if (parcels.size === 0) this.byChannel.delete(channelId);
    clearTimeout(awaited.timer);
    clearTimeout(this.hurrying);
    awaited.settled();
  }
}
