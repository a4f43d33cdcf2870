import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Arrival, Consumer } from '../amqp/consumer.js';
import type { Core } from '../core.js';
import type { Cursor } from './cursor.js';
import { findStored, lastParked, park } from './parking.js';
import type { Publication } from './shared-parcels.js';

/** A missing parcel gets this long to turn up, in case RabbitMQ only gave it back out of order. */
const gapMs = 3000;
/** Stored parcels are not held back by prefetch, so they are loaded only up to this size. */
const refillBytes = 4 * MiB;

export interface WindowEvents {
  decode(bytes: Buffer): Publication;
  loaded(batch: Batch): void;
  /** Neither RabbitMQ nor PostgreSQL has these messages any more. */
  lost(range: Range): Promise<void>;
  resized(bytes: number): void;
  ended(fault: unknown): void;
}

/**
 * The front of a reader's queue, in the order of the channel and without repeats, whatever RabbitMQ delivers.
 * It lasts as long as its consumer; everything unsettled comes again to the next window.
 */
export class Window {
  /** Consecutive, up to just before `next`. */
  readonly batches: Batch[] = [];
  next: number;
  isClosed = false;
  private consumer: Consumer | undefined;
  private unacknowledged: (Arrival & { last: number })[] = [];
  private early: (Arrival & Publication)[] = [];
  private owedThrough = 0;
  private parkedThrough = 0;
  private gap: { at: number; since: number } | undefined;
  private recheck: NodeJS.Timeout | undefined;
  private readonly mendOnce = coalesce(() => this.closeGaps());

  constructor(
    private readonly core: Core,
    readonly reader: { channelId: number; readerId: number },
    private readonly cursor: Cursor,
    private readonly events: WindowEvents,
  ) {
    this.next = cursor.settled.through + 1;
    this.open().catch((error: unknown) => this.close(error));
  }

  /** Whether nothing more will be loaded until something is settled. */
  get isFull(): boolean {
    return this.consumer?.isFull ?? false;
  }

  /** Whether it knows of messages that it has yet to load, and is seeing to them. */
  get hasGap(): boolean {
    return (
      !this.isClosed && (this.early.length > 0 || this.next <= Math.max(this.owedThrough, this.parkedThrough))
    );
  }

  /** Lets go of what the cursor has passed, as far as PostgreSQL knows that it has. */
  release(): void {
    const through = this.cursor.storedThrough;
    while (this.batches[0] && sequencesOf(this.batches[0])[1] <= through) this.batches.shift();
    this.next = Math.max(this.next, through + 1);
    for (const { last, acknowledge } of this.unacknowledged) if (last <= through) acknowledge();
    this.unacknowledged = this.unacknowledged.filter(({ last }) => last > through);
    this.advance();
  }

  close(fault?: unknown): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.recheck);
    this.consumer?.close();
    this.events.resized(0);
    this.events.ended(fault);
  }

  private async open(): Promise<void> {
    const { database, rabbit } = this.core;
    const { channelId, readerId } = this.reader;
    this.parkedThrough = await lastParked(database, readerId);
    this.consumer = await rabbit.openConsumer(
      (arrival) => this.accept(arrival),
      (fault) => this.close(fault),
    );
    if (this.isClosed) this.consumer.close();
    await this.consumer.start(rabbit.topology.readerQueue(channelId, readerId));
    this.advance();
  }

  private accept({ bytes, acknowledge }: Arrival): void {
    try {
      const parcel = this.events.decode(bytes);
      this.owedThrough = Math.max(this.owedThrough, parcel.label.confirmedThrough);
      this.early.push({ ...parcel, acknowledge });
      this.early.sort((a, b) => a.range[0] - b.range[0]);
      this.advance();
    } catch (error) {
      this.close(error);
    }
  }

  private advance(): void {
    this.loadEarly();
    if (this.hasGap) this.mendOnce().catch((error: unknown) => this.close(error));
  }

  private loadEarly(): void {
    if (this.isClosed) return;
    for (let parcel = this.early[0]; parcel && parcel.range[0] <= this.next; parcel = this.early[0]) {
      this.early.shift();
      if (parcel.range[1] <= this.cursor.storedThrough) parcel.acknowledge();
      else
        this.unacknowledged.push({
          bytes: parcel.bytes,
          acknowledge: parcel.acknowledge,
          last: parcel.range[1],
        });
      this.load(parcel.batches);
    }
    const parcels = [...this.unacknowledged, ...this.early];
    this.events.resized(
      Math.max(
        this.loadedBytes(),
        parcels.reduce((total, { bytes }) => total + bytes.length, 0),
      ),
    );
  }

  private load(batches: Batch[]): void {
    for (const whole of batches) {
      const [, last] = sequencesOf(whole);
      if (last < this.next) continue;
      const batch = sliceSequences(whole, [this.next, last]);
      this.batches.push(batch);
      this.next = last + 1;
      this.events.loaded(batch);
    }
  }

  private loadedBytes(): number {
    return this.batches.reduce((total, { bodies }) => total + bodies.length + 100, 0);
  }

  /** Fills a gap from PostgreSQL, or waits for it to be published again, or gives it up as lost. */
  private async closeGaps(): Promise<void> {
    const { channelId, readerId } = this.reader;
    while (this.hasGap && this.loadedBytes() < refillBytes) {
      const wanted = this.next;
      const stored = await findStored(this.core.database, channelId, readerId, wanted);
      if (this.next !== wanted || this.isClosed) continue;
      const storedFrom = stored[0]?.sequence ?? Infinity;
      if (storedFrom <= wanted) {
        this.load(stored);
      } else if (this.isOverdue()) {
        const last = Math.min(this.owedThrough, storedFrom - 1, (this.early[0]?.range[0] ?? Infinity) - 1);
        await this.events.lost([wanted, last]);
        this.next = Math.max(this.next, last + 1);
      } else {
        await this.parkEarly();
        clearTimeout(this.recheck);
        this.recheck = setTimeout(() => this.advance(), gapMs / 3).unref();
        return;
      }
      this.loadEarly();
    }
  }

  /** Only a later parcel that vouches for the missing one proves a loss; silence may be a slow RabbitMQ. */
  private isOverdue(): boolean {
    if (this.next > this.owedThrough) return false;
    if (this.gap?.at !== this.next) this.gap = { at: this.next, since: performance.now() };
    return performance.now() - this.gap.since > gapMs;
  }

  private async parkEarly(): Promise<void> {
    for (const parcel of [...this.early]) {
      await park(this.core.database, this.reader.readerId, parcel.range, parcel.bytes);
      this.parkedThrough = Math.max(this.parkedThrough, parcel.range[1]);
      if (!this.early.includes(parcel)) continue;
      this.early = this.early.filter((other) => other !== parcel);
      parcel.acknowledge();
    }
  }
}
