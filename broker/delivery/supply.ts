import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { messageOf, unavailable } from '../../sdk/protocol/errors.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Bell } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Taker } from '../interceptor/shortcut.js';
import type { Budget, Tenant } from './budget.js';
import type { Cursor } from './cursor.js';
import { Screen } from './screen.js';
import type { SharedParcels } from './shared-parcels.js';
import { Window, type WindowEvents } from './window.js';

const reopenMs = 500;
const unattendedMs = 250;

export interface Credit {
  maxMessages: number;
  maxBytes: number;
}

/** What all of a gateway's readers have in common. */
export interface Commons {
  budget: Budget;
  parcels: SharedParcels;
  takers: Map<number, Taker>;
}

interface SupplyOptions extends Commons, Pick<WindowEvents, 'loaded' | 'lost'> {
  core: Core;
  reader: { channelId: number; readerId: number };
  cursor: Cursor;
  /** Rung when there may be more to hand out. */
  bell: Bell;
  commit: () => Promise<void>;
}

/** A reader's unsettled messages, through a window that is opened whenever they are wanted and there is none. */
export class Supply implements Tenant {
  servedAt = performance.now();
  window: Window | undefined;
  readonly screen: Screen;
  private reopenAt = 0;
  private isClosed = false;

  constructor(private readonly options: SupplyOptions) {
    this.screen = new Screen({
      ...options,
      readerId: options.reader.readerId,
      window: () => this.window,
      isUnattended: () => performance.now() - this.servedAt > unattendedMs,
    });
  }

  /** Whether everything up to a sequence has been loaded and filtered, or as much of it as fits. */
  reaches(sequence: number): boolean {
    const { window, screen } = this;
    return (
      window !== undefined && (window.next > sequence || window.isFull) && screen.hasReached(window, sequence)
    );
  }

  /** The unsettled messages from a sequence on, within the credit, and at least one if there is any. */
  collect(from: number, credit: Credit, isBlocked?: (sequence: number) => boolean): Batch[] {
    const collected: Batch[] = [];
    let count = 0;
    let bytes = 0;
    for (const batch of this.screen.passed(this.open()?.batches ?? [])) {
      const [start, end] = sequencesOf(batch);
      for (const [first, last] of this.options.cursor.settled.missing([Math.max(from, start), end])) {
        let sequence = first;
        for (
          ;
          sequence <= last && count < credit.maxMessages && !isBlocked?.(sequence);
          sequence++, count++
        ) {
          bytes += batch.sizes[sequence - start] ?? 0;
          if (bytes > credit.maxBytes && count > 0) break;
        }
        if (sequence > first) collected.push(sliceSequences(batch, [first, sequence - 1]));
        if (sequence <= last) return collected;
      }
    }
    return collected;
  }

  /** Waits until an unsettled message is in the window, whole; undefined if it is settled or filtered meanwhile. */
  async fetch(sequence: number): Promise<Batch | undefined> {
    const deadline = performance.now() + 5000;
    while (!this.options.cursor.settled.has(sequence)) {
      const window = this.open();
      const batch = window?.batches.find((loaded) => contains(sequencesOf(loaded), sequence));
      if (window && batch && this.screen.hasReached(window, sequence))
        return sliceSequences(batch, [sequence, sequence]);
      if (this.isClosed || performance.now() > deadline)
        throw unavailable('RabbitMQ has not supplied the message');
      await this.options.bell.next(reopenMs);
    }
    return undefined;
  }

  release(): void {
    this.window?.release();
  }

  evict(): void {
    this.window?.close();
  }

  close(): void {
    this.isClosed = true;
    this.window?.close();
  }

  open(): Window | undefined {
    this.screen.advance();
    if (this.window || this.isClosed || performance.now() < this.reopenAt) return this.window;
    const { core, budget, parcels, takers, reader, cursor, bell, loaded, lost } = this.options;
    this.window = new Window(core, reader, cursor, {
      lost,
      decode: (packed) =>
        parcels.decode(reader.channelId, packed, core.view.readersOf(reader.channelId).length),
      loaded: (batch) => {
        loaded(batch);
        this.screen.advance();
        bell.ring();
      },
      resized: (bytes) => budget.set(this, bytes),
      ended: (fault) => {
        if (takers.get(reader.readerId) === this.window) takers.delete(reader.readerId);
        this.window = undefined;
        this.reopenAt = performance.now() + reopenMs;
        if (fault) core.log.info('A consumer ended', { readerId: reader.readerId, cause: messageOf(fault) });
      },
    });
    takers.set(reader.readerId, this.window);
    return this.window;
  }
}

function contains([first, last]: Range, sequence: number): boolean {
  return first <= sequence && sequence <= last;
}
