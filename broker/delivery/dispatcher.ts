import { forbidden } from '../../admin-service/registry/rights.js';
import type { Reader } from '../../admin-service/registry/view.js';
import { type Batch, sequencesOf } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Handout } from '../../sdk/protocol/operations.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { backOffMs, Bell, ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import { entriesNumbering } from '../journal/lookup.js';
import { postNotices } from '../journal/notices.js';
import { observeHandout } from '../monitoring/observing.js';
import type { Cursor } from './cursor.js';
import type { Enlistments } from './enlistments.js';
import { expiredParts, expiry, loss, unsettledParts } from './endings.js';
import { isAddressedTo } from './entitlement.js';
import {
  type Addressee,
  addresseeOf,
  type Fate,
  type Part,
  recordDeadLetter,
  recordNonDeliveries,
} from './non-deliveries.js';
import { type Commons, type Credit, Supply } from './supply.js';

export type Delivery = Handout & { batches: Batch[] };

/** Hands out one reader's messages in order, and settles them. Whatever it answers has been committed. */
export class Dispatcher {
  readonly bell = new Bell();
  readonly supply: Supply;
  isStopped = false;
  private readonly addressee: Addressee;

  constructor(
    private readonly core: Core,
    commons: Commons,
    private readonly reader: Reader,
    readonly cursor: Cursor,
    readonly enlisted: Enlistments,
  ) {
    this.addressee = addresseeOf(core.view, reader);
    const events = {
      loaded: (batch: Batch) => this.skipUnlessAddressed(batch),
      lost: (range: Range) => this.lose(range),
      commit: () => this.commit(),
    };
    this.supply = new Supply({ core, ...commons, reader, cursor, bell: this.bell, ...events });
  }

  /** The subscription as it is now. Throws once this dispatcher may no longer act for it. */
  terms(): Reader {
    const terms = this.core.view.reader(this.reader.readerId);
    if (!terms) throw forbidden('The right to read this channel has ended');
    if (this.isStopped) throw unavailable('The delivery was interrupted');
    return terms;
  }

  /** What may be handed out now. */
  peek(from: number, credit: Credit, isBlocked?: (sequence: number) => boolean): Batch[] {
    if (this.terms().paused || !this.core.presence.isFresh) return [];
    const { enlisted } = this;
    const stopsAt = enlisted.isEmpty
      ? isBlocked
      : (sequence: number) => enlisted.has(sequence) || isBlocked?.(sequence) === true;
    for (;;) {
      const batches = this.supply.collect(from, credit, stopsAt);
      const expired = batches.flatMap(expiredParts);
      if (expired.length === 0) return batches;
      this.endParts(expired, expiry).catch(ignore);
    }
  }

  /** Stores how far messages have gone out before any of them does, so that `redelivered` is never wrongly false. */
  async handOut(batches: Batch[]): Promise<Delivery> {
    const { cursor } = this;
    const { view } = this.core;
    const delivery: Delivery = {
      channel: this.addressee.channel,
      reader: this.reader.readerId,
      incarnation: view.state.incarnation,
      redeliveredThrough: cursor.handedThrough,
      failures: Object.fromEntries(
        [...cursor.failures].map(([sequence, { attempts }]) => [sequence, attempts]),
      ),
      batches,
    };
    const last = batches.at(-1);
    if (!last) return delivery;
    cursor.handedThrough = Math.max(cursor.handedThrough, sequencesOf(last)[1]);
    this.supply.servedAt = performance.now();
    const { key } = this.supply.screen;
    await this.commit();
    this.terms();
    if (this.supply.screen.key !== key) throw unavailable('The filter has changed');
    this.core.presence.requireFresh();
    observeHandout(this.addressee, batches);
    return delivery;
  }

  /** Undoes the end of the latest handout, if nothing of it beyond a sequence has left this gateway. */
  async takeBack({ batches, redeliveredThrough }: Delivery, sentThrough: number): Promise<void> {
    const last = batches.at(-1);
    if (!last || sequencesOf(last)[1] !== this.cursor.handedThrough) return;
    this.cursor.handedThrough = Math.max(redeliveredThrough, sentThrough);
    await this.commit();
  }

  /** Whether a message has gone out, and is not settled yet. */
  isOpen(sequence: number): boolean {
    return sequence <= this.cursor.handedThrough && !this.cursor.settled.has(sequence);
  }

  async acknowledge(ranges: readonly Range[]): Promise<void> {
    this.terms();
    this.cursor.settle(ranges.map(([first, last]) => [first, Math.min(last, this.cursor.handedThrough)]));
    await this.commit();
  }

  /** Counts a failed attempt. Returns the time to wait before the next, or null if there will be none. */
  async fail(sequence: number, error: string): Promise<number | null> {
    const { maxAttempts } = this.terms();
    this.enlisted.requireFree(sequence);
    if (!this.isOpen(sequence)) return null;
    const attempts = 1 + (this.cursor.failures.get(sequence)?.attempts ?? 0);
    this.cursor.failures.set(sequence, { attempts, error });
    if (maxAttempts !== null && attempts >= maxAttempts) {
      await this.deadLetter(sequence, `Delivery failed ${attempts === 1 ? 'once' : `${attempts} times`}`);
      return null;
    }
    await this.commit();
    return backOffMs(attempts, 200, 30_000);
  }

  /** Returns false if the message was settled already. */
  async deadLetter(sequence: number, reason: string): Promise<boolean> {
    const message = await this.supply.fetch(sequence);
    if (!message || this.cursor.settled.has(sequence)) return false;
    this.enlisted.requireFree(sequence);
    const failure = this.cursor.failures.get(sequence);
    this.cursor.settle([[sequence, sequence]], (sql) =>
      recordDeadLetter(sql, this.addressee, message, reason, failure),
    );
    await this.commit();
    return true;
  }

  /** Ends the unsettled messages in a range, wherever in the queue they are, and returns how many there were. */
  async end(range: Range, fate: Fate, isSpared?: (sequence: number) => boolean): Promise<number> {
    const entries = await entriesNumbering(this.core.database, this.reader.channelId, range);
    this.terms();
    const isEnding = (sequence: number): boolean => !isSpared?.(sequence) && !this.enlisted.has(sequence);
    const parts = entries
      .filter((entry) => isAddressedTo(this.reader, entry))
      .flatMap((entry) => unsettledParts(entry, range, this.cursor.settled, isEnding));
    await this.endParts(parts, fate);
    return parts.reduce((count, { range: [first, last] }) => count + last - first + 1, 0);
  }

  stop(): void {
    this.isStopped = true;
    this.supply.close();
    this.bell.ring();
  }

  private async endParts(parts: Part[], fate: Fate): Promise<void> {
    if (parts.length === 0) return;
    this.cursor.settle(
      parts.map(({ range }) => range),
      (sql) => recordNonDeliveries(sql, this.addressee, parts, fate),
    );
    await this.commit();
  }

  async commit(): Promise<void> {
    try {
      await this.cursor.commit();
    } catch (error) {
      this.stop();
      throw error;
    }
    this.supply.release();
    this.bell.ring();
  }

  private skipUnlessAddressed(batch: Batch): void {
    if (isAddressedTo(this.reader, batch)) return;
    this.cursor.settle([sequencesOf(batch)]);
    this.commit().catch(ignore);
  }

  private async lose(range: Range): Promise<void> {
    const count = await this.end(range, loss);
    const { channel, member } = this.addressee;
    const notice = { type: 'quayside.subscription.gap', body: { channel, member, count } } as const;
    if (count > 0) this.core.log.error('Messages were lost with their queue', notice.body);
    const told =
      count > 0
        ? [...new Set([this.reader.memberId, this.core.view.channel(this.reader.channelId).ownerId])]
        : [];
    this.cursor.settle([range], (sql) =>
      postNotices(
        sql,
        told.map((memberId) => ({ to: { memberId }, notice })),
      ),
    );
    await this.commit();
  }
}
