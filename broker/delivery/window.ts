import { type Batch, sequencesOf, sliceSequences, sum } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { encodeParcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Packed } from '../amqp/compression.js';
import type { Arrival, Consumer } from '../amqp/consumer.js';
import type { Core } from '../core.js';
import { type Numbered, patienceMs, type Taker } from '../interceptor/shortcut.js';
import type { Cursor } from './cursor.js';
import { Gaps, type Unacknowledged } from './gaps.js';
import { park } from './parking.js';
import type { Publication } from './shared-parcels.js';

/** Stored parcels are not held back by prefetch, so they are loaded only up to this size. */
const refillBytes = 4 * MiB;

export interface WindowEvents {
  decode(packed: Packed): Publication;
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
  private unacknowledged: Unacknowledged[] = [];
  /** Batches that hold on to nothing but their own bodies. */
  private readonly shelved = new WeakSet<Batch>();
  private readonly gaps: Gaps;
  /** Came by the shortcut, before parcels that are still on their way through the queue. */
  private readonly ahead: Unacknowledged[] = [];

  constructor(
    private readonly core: Core,
    readonly reader: { channelId: number; readerId: number },
    private readonly cursor: Cursor,
    private readonly events: WindowEvents,
  ) {
    this.next = cursor.settled.through + 1;
    this.gaps = new Gaps(core.database, this);
    this.open().catch((error: unknown) => this.close(error));
  }

  /** Whether nothing more will be loaded until something is settled. */
  get isFull(): boolean {
    return this.consumer?.isFull ?? false;
  }

  /** Whether it knows of messages that it has yet to load, and is seeing to them. */
  get hasGap(): boolean {
    return this.gaps.exist;
  }

  get hasRoom(): boolean {
    return bytesOf(this.batches) < refillBytes;
  }

  get isPrompt(): boolean {
    const since = Math.min(this.unacknowledged[0]?.since ?? Infinity, this.ahead[0]?.since ?? Infinity);
    return !this.hasGap && performance.now() - since < patienceMs;
  }

  take({ range, batches, weight }: Numbered, acknowledge: () => void): void {
    this.ahead.push({ range, batches, weight, acknowledge, since: performance.now() });
    this.advance();
  }

  advance(): void {
    this.loadArrived();
    if (this.hasGap) this.gaps.mend().catch((error: unknown) => this.close(error));
  }

  refill(stored: Batch[]): void {
    this.load(stored);
    this.loadArrived();
  }

  async giveUp(range: Range): Promise<void> {
    await this.events.lost(range);
    this.next = Math.max(this.next, range[1] + 1);
    this.loadArrived();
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
    this.gaps.close();
    this.consumer?.close();
    this.events.resized(0);
    this.events.ended(fault);
  }

  private async open(): Promise<void> {
    const { rabbit } = this.core;
    const { channelId, readerId } = this.reader;
    await this.gaps.open();
    this.consumer = await rabbit.openConsumer(
      (arrival) => this.accept(arrival),
      (fault) => this.close(fault),
    );
    if (this.isClosed) this.consumer.close();
    await this.consumer.start(rabbit.topology.readerQueue(channelId, readerId));
    this.advance();
  }

  private accept({ acknowledge, ...packed }: Arrival): void {
    try {
      const parcel = this.events.decode(packed);
      this.gaps.add({ ...parcel, weight: parcel.bytes.length, acknowledge, since: performance.now() });
      this.advance();
    } catch (error) {
      this.close(error);
    }
  }

  private loadArrived(): void {
    if (this.isClosed) return;
    this.skipSettled();
    for (let parcel = this.shiftNext(); parcel; parcel = this.shiftNext()) {
      if (parcel.range[1] <= this.cursor.storedThrough) parcel.acknowledge();
      else this.unacknowledged.push(parcel);
      this.load(parcel.batches);
    }
    const parcels = [...this.unacknowledged, ...this.gaps.early, ...this.ahead];
    this.events.resized(Math.max(bytesOf(this.batches), sum(parcels.map(({ weight }) => weight))));
  }

  private shiftNext(): Unacknowledged | undefined {
    return [this.gaps.early, this.ahead].find(([first]) => first && first.range[0] <= this.next)?.shift();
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
}

function bytesOf(batches: Batch[]): number {
  return batches.reduce((total, { bodies }) => total + bodies.length + 100, 0);
}
