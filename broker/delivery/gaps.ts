import type { Sql } from '../../platform/database.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Arrival } from '../amqp/consumer.js';
import type { Numbered } from '../interceptor/shortcut.js';
import { findStored, lastParked, park } from './parking.js';
import type { Publication } from './shared-parcels.js';

/** A missing parcel gets this long to turn up, in case RabbitMQ only gave it back out of order. */
const gapMs = 3000;

/** A parcel that has come, from the reader's queue or by the shortcut, and is not acknowledged yet. */
export type Unacknowledged = Numbered & Pick<Arrival, 'acknowledge'> & { since: number };

/** The window whose gaps are mended. */
interface Front {
  readonly reader: { channelId: number; readerId: number };
  /** The sequence that it waits for. */
  readonly next: number;
  readonly isClosed: boolean;
  /** Whether it can take more from PostgreSQL. */
  readonly hasRoom: boolean;
  refill(stored: Batch[]): void;
  /** Goes on without messages that neither RabbitMQ nor PostgreSQL has any more. */
  giveUp(range: Range): Promise<void>;
  advance(): void;
}

/** Keeps the parcels that a reader's queue delivers before their turn, and sees to the messages missing before them. */
export class Gaps {
  /** By their first sequence. */
  early: (Unacknowledged & Publication)[] = [];
  /** Fills a gap from PostgreSQL, or waits for it to be published again, or gives it up as lost. */
  readonly mend = coalesce(() => this.mendInTurn());
  private owedThrough = 0;
  private parkedThrough = 0;
  private gap: { at: number; since: number } | undefined;
  private recheck: NodeJS.Timeout | undefined;

  constructor(
    private readonly sql: Sql,
    private readonly front: Front,
  ) {}

  get exist(): boolean {
    const { isClosed, next } = this.front;
    return !isClosed && (this.early.length > 0 || next <= Math.max(this.owedThrough, this.parkedThrough));
  }

  /** Finds out what earlier windows have parked. */
  async open(): Promise<void> {
    this.parkedThrough = await lastParked(this.sql, this.front.reader.readerId);
  }

  add(parcel: Unacknowledged & Publication): void {
    this.owedThrough = Math.max(this.owedThrough, parcel.label.confirmedThrough);
    this.early.push(parcel);
    this.early.sort((a, b) => a.range[0] - b.range[0]);
  }

  close(): void {
    clearTimeout(this.recheck);
  }

  private async mendInTurn(): Promise<void> {
    const { front } = this;
    while (this.exist && front.hasRoom) {
      const wanted = front.next;
      const stored = await findStored(this.sql, front.reader.channelId, front.reader.readerId, wanted);
      if (front.next !== wanted || front.isClosed) continue;
      const storedFrom = stored[0]?.sequence ?? Infinity;
      if (storedFrom <= wanted) {
        front.refill(stored);
      } else if (this.isOverdue(wanted)) {
        const earlyFrom = this.early[0]?.range[0] ?? Infinity;
        await front.giveUp([wanted, Math.min(this.owedThrough, storedFrom - 1, earlyFrom - 1)]);
      } else {
        await this.parkEarly();
        clearTimeout(this.recheck);
        this.recheck = setTimeout(() => front.advance(), gapMs / 3).unref();
        return;
      }
    }
  }

  /** Only a later parcel that vouches for the missing one proves a loss; silence may be a slow RabbitMQ. */
  private isOverdue(sequence: number): boolean {
    if (sequence > this.owedThrough) return false;
    if (this.gap?.at !== sequence) this.gap = { at: sequence, since: performance.now() };
    return performance.now() - this.gap.since > gapMs;
  }

  private async parkEarly(): Promise<void> {
    for (const parcel of [...this.early]) {
      await park(this.sql, this.front.reader.readerId, parcel.range, parcel.bytes);
      this.parkedThrough = Math.max(this.parkedThrough, parcel.range[1]);
      if (!this.early.includes(parcel)) continue;
      this.early = this.early.filter((other) => other !== parcel);
      parcel.acknowledge();
    }
  }
}
