import { type Batch, sequencesOf, sliceSequences, sum } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { encodeParcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Arrival, Consumer } from '../amqp/consumer.js';
import type { Core } from '../core.js';
import { type Numbered, patienceMs, type Taker } from '../interceptor/shortcut.js';
import type { Cursor } from './cursor.js';
import { findStored, lastParked, park } from './parking.js';
import type { Publication } from './shared-parcels.js';

/** A missing parcel gets this long to turn up, in case RabbitMQ only gave it back out of order. */
const gapMs = 3000;
/** Stored parcels are not held back by prefetch, so they are loaded only up to this size. */
const refillBytes = 4 * MiB;

/** A parcel that has come, from the reader's queue or by the shortcut, and is not acknowledged yet. */
type Held = Numbered & Pick<Arrival, 'acknowledge'> & { since: number };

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
export class Window implements Taker {
  /** In order, and with every unsettled message before `next`. */
  batches: Batch[] = [];
  next: number;
  isClosed = false;
  private consumer: Consumer | undefined;
  private unacknowledged: Held[] = [];
  /** Batches that hold on to nothing but their own bodies. */
  private readonly shelved = new WeakSet<Batch>();
  private early: (Held & Publication)[] = [];
  /** Came by the shortcut, before parcels that are still on their way through the queue. */
  private readonly ahead: Held[] = [];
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

  get isPrompt(): boolean {
    const since = Math.min(this.unacknowledged[0]?.since ?? Infinity, this.ahead[0]?.since ?? Infinity);
    return !this.hasGap && performance.now() - since < patienceMs;
  }

  take({ range, batches, weight }: Numbered, acknowledge: () => void): void {
    this.ahead.push({ range, batches, weight, acknowledge, since: performance.now() });
    this.advance();
  }

  /** Lets go of what the cursor has passed, as far as PostgreSQL knows that it has. */
  release(): void {
    const through = this.cursor.storedThrough;
    while (this.batches[0] && sequencesOf(this.batches[0])[1] <= through) this.batches.shift();
    this.next = Math.max(this.next, through + 1);
    for (const { range, acknowledge } of this.unacknowledged) if (range[1] <= through) acknowledge();
    this.unacknowledged = this.unacknowledged.filter(({ range }) => range[1] > through);
    this.advance();
  }

  /** Whether more is waiting in it than `shelve` should put into PostgreSQL. */
  get isCrowded(): boolean {
    return bytesOf(this.batches.flatMap((batch) => this.unsettledOf(batch))) >= refillBytes;
  }

  /** Parks the unsettled messages and acknowledges their parcels, if there are any, so that more can arrive. */
  async shelve(): Promise<boolean> {
    if (this.unacknowledged.length === 0) return false;
    const parcels = this.unacknowledged.map((parcel) => ({
      parcel,
      rest: parcel.batches.flatMap((batch) => this.unsettledOf(batch)),
    }));
    // What is left out must be settled for good.
    await this.cursor.commit();
    for (const { parcel, rest } of parcels) {
      if (rest.length > 0)
        await park(this.core.database, this.reader.readerId, parcel.range, encodeParcel(null, rest));
      if (this.isClosed) return true;
      this.unacknowledged = this.unacknowledged.filter((other) => other !== parcel);
      parcel.acknowledge();
    }
    this.batches = this.batches.flatMap((batch) => {
      if (this.shelved.has(batch)) return batch;
      const copies = this.unsettledOf(batch).map((rest) => ({ ...rest, bodies: Buffer.from(rest.bodies) }));
      for (const copy of copies) this.shelved.add(copy);
      return copies;
    });
    this.advance();
    return true;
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
      this.early.push({ ...parcel, weight: bytes.length, acknowledge, since: performance.now() });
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
    this.skipSettled();
    for (let parcel = this.shiftNext(); parcel; parcel = this.shiftNext()) {
      if (parcel.range[1] <= this.cursor.storedThrough) parcel.acknowledge();
      else this.unacknowledged.push(parcel);
      this.load(parcel.batches);
    }
    const parcels = [...this.unacknowledged, ...this.early, ...this.ahead];
    this.events.resized(Math.max(bytesOf(this.batches), sum(parcels.map(({ weight }) => weight))));
  }

  private shiftNext(): Held | undefined {
    return [this.early, this.ahead].find(([first]) => first && first.range[0] <= this.next)?.shift();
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
    this.skipSettled();
  }

  /** What is settled may have been acknowledged already, and so is no gap. */
  private skipSettled(): void {
    this.next = this.cursor.settled.firstMissingFrom(this.next);
  }

  private unsettledOf(batch: Batch): Batch[] {
    return this.cursor.settled.missing(sequencesOf(batch)).map((range) => sliceSequences(batch, range));
  }

  /** Fills a gap from PostgreSQL, or waits for it to be published again, or gives it up as lost. */
  private async closeGaps(): Promise<void> {
    const { channelId, readerId } = this.reader;
    while (this.hasGap && bytesOf(this.batches) < refillBytes) {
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

function bytesOf(batches: Batch[]): number {
  return batches.reduce((total, { bodies }) => total + bodies.length + 100, 0);
}
