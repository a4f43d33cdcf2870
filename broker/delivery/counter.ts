import { sequencesOf } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import { type Range, valuesIn } from '../../sdk/protocol/ranges.js';
import { turnToken } from '../../sdk/protocol/receipt.js';
import type { Lease } from '../cluster/lease.js';
import type { Resident } from '../cluster/residents.js';
import type { Core } from '../core.js';
import { catchUp } from './catch-up.js';
import type { Delivery, Dispatcher } from './dispatcher.js';
import { expiredParts, expiry } from './endings.js';
import { type Claim, Loans } from './loans.js';
import type { Fate } from './non-deliveries.js';
import type { Credit } from './supply.js';

const idleMs = 60_000;

export interface Settlement {
  verdict: 'acknowledge' | 'retry' | 'extend' | 'reject' | 'return';
  claims: Claim[];
  reason: string;
  leaseMs: number;
}

interface Lending {
  /** How long the longest of the reader's loans has to run. */
  lentForMs: number;
}

/** `stale` has the sequences whose claims were no longer good. */
type Settled = Lending & { stale: number[] };

interface LoanTerms {
  max: number;
  waitMs: number;
  leaseMs: number;
}

export type Loan = Delivery & Lending & { tokens: string[]; until: number };

/**
 * Where a member's receivers take turns at one subscription. A socket's receiver keeps the turn until it
 * leaves; HTTP receivers borrow, and get nothing while an earlier message is out, which keeps the order.
 */
export class Counter implements Resident<Counter['calls']> {
  private turn: { present: AbortSignal; through: number } | undefined;
  private readonly loans = new Loans();
  private activeAt = performance.now();

  readonly calls = {
    borrow: (terms: LoanTerms, signal?: AbortSignal): Promise<Loan> => this.borrow(terms, signal),
    settle: (settlement: Settlement): Promise<Settled> => this.settle(settlement),
    acknowledge: (ranges: Range[]): Promise<void> => this.dispatcher.acknowledge(ranges),
    fail: ({ sequence, reason }: { sequence: number; reason: string }): Promise<number | null> =>
      this.dispatcher.fail(sequence, reason),
    resume: (sequence: number): Promise<boolean> => this.resume(sequence),
    reject: async ({ sequence, reason }: { sequence: number; reason: string }): Promise<void> => {
      if (this.dispatcher.isOpen(sequence)) await this.dispatcher.deadLetter(sequence, reason);
    },
    setAside: async ({ sequence, reason }: { sequence: number; reason: string }): Promise<boolean> => {
      const ended = await this.dispatcher.deadLetter(sequence, reason);
      this.loans.end(sequence);
      return ended;
    },
    /** Spares what a receiver has at the moment or, for a withdrawal, ever had. Returns how many ended. */
    end: ({ range, fate }: { range: Range; fate: Fate }): Promise<number> =>
      this.dispatcher.end(range, fate, (sequence) => {
        return fate.status === 'withdrawn' ? this.dispatcher.isOpen(sequence) : this.isOut(sequence);
      }),
    /** Keeps messages for a transaction: all, or none if any claim is stale. Returns the sequences of those that are. */
    enlist: ({ id, claims }: { id: string; claims: Claim[] }): Promise<number[]> => this.enlist(id, claims),
    conclude: ({ id, isCommitted }: { id: string; isCommitted: boolean }): Promise<void> =>
      this.conclude(id, isCommitted),
    /** Starts consuming, which settles whatever is not addressed to the reader. */
    open: (): void => void this.dispatcher.supply.open(),
    /** Lets a socket's receiver have the subscription on its own gateway, if nobody is using it here. */
    vacate: async (): Promise<boolean> => {
      const isFree = !this.turn && this.loans.isEmpty;
      if (isFree) await this.release();
      return isFree;
    },
  };

  constructor(
    private readonly core: Core,
    readonly lease: Lease,
    readonly dispatcher: Dispatcher,
    private readonly release: () => Promise<void>,
  ) {}

  get isStopped(): boolean {
    return this.dispatcher.isStopped;
  }

  get isIdle(): boolean {
    return !this.turn && this.loans.isEmpty && performance.now() - this.activeAt > idleMs;
  }

  stop(): void {
    this.dispatcher.stop();
  }

  /** Waits for the turn, and then for messages. `present` stands for the receiver, and aborts when it leaves. */
  async pull(present: AbortSignal, after: number, credit: Credit, waitMs: number): Promise<Delivery> {
    if (after > 0 && this.turn?.present !== present) throw unavailable('The delivery was interrupted');
    const deadline = performance.now() + waitMs;
    while (!present.aborted && performance.now() < deadline) {
      this.dispatcher.terms();
      if (!this.turn && this.loans.isEmpty) this.giveTurn(present);
      const turn = this.turn?.present === present ? this.turn : undefined;
      const batches = turn ? this.dispatcher.peek(turn.through + 1, credit) : [];
      const last = batches.at(-1);
      if (turn && last) {
        turn.through = sequencesOf(last)[1];
        return this.dispatcher.handOut(batches);
      }
      await this.dispatcher.bell.next(500, present);
    }
    return this.dispatcher.handOut([]);
  }

  private giveTurn(present: AbortSignal): void {
    this.turn = { present, through: 0 };
    present.addEventListener('abort', () => {
      this.turn = undefined;
      this.activeAt = performance.now();
      this.dispatcher.bell.ring();
    });
  }

  private isOut(sequence: number): boolean {
    return sequence <= (this.turn?.through ?? 0) || this.loans.isLent(sequence);
  }

  private async resume(sequence: number): Promise<boolean> {
    this.dispatcher.enlisted.requireFree(sequence);
    const message = await this.dispatcher.supply.fetch(sequence);
    if (message && expiredParts(message).length > 0) await this.dispatcher.end([sequence, sequence], expiry);
    const isOpen = this.dispatcher.isOpen(sequence);
    if (isOpen && this.dispatcher.terms().paused) throw unavailable('The subscription is paused');
    return isOpen;
  }

  private async borrow({ max, waitMs, leaseMs }: LoanTerms, signal?: AbortSignal): Promise<Loan> {
    const deadline = performance.now() + waitMs;
    const credit = { maxMessages: max, maxBytes: limits.bodyBytes };
    const peek = (): Delivery['batches'] => {
      this.activeAt = performance.now();
      return this.turn || signal?.aborted
        ? []
        : this.dispatcher.peek(0, credit, (sequence) => this.loans.blocks(sequence));
    };
    const count = (): number => peek().reduce((total, { sizes }) => total + sizes.length, 0);
    const isEnough = (): boolean =>
      this.turn !== undefined || this.dispatcher.terms().paused || count() === max;
    await catchUp(this.core.database, this.dispatcher, isEnough);
    let batches = peek();
    for (; batches.length === 0 && !signal?.aborted && performance.now() < deadline; batches = peek()) {
      await this.dispatcher.bell.next(
        Math.min(500, deadline - performance.now(), this.loans.nextEnd - Date.now()),
        signal,
      );
    }
    const until = Date.now() + leaseMs;
    const sequences = [...valuesIn(batches.map(sequencesOf))];
    const tokens = this.loans.lend(sequences, until);
    try {
      return {
        ...(await this.dispatcher.handOut(batches)),
        tokens,
        until,
        lentForMs: this.loans.remainingMs,
      };
    } catch (error) {
      for (const sequence of sequences) this.loans.end(sequence);
      throw error;
    }
  }

  private async enlist(transactionId: string, claims: Claim[]): Promise<number[]> {
    const { dispatcher, loans } = this;
    dispatcher.terms();
    const stale = claims.filter((claim) => {
      const holder = dispatcher.enlisted.transactionOf(claim.sequence);
      if (holder !== undefined) return holder !== transactionId;
      const isHeld = claim.token === turnToken ? !loans.isLent(claim.sequence) : loans.honours(claim);
      return !isHeld || !dispatcher.isOpen(claim.sequence);
    });
    const sequences = claims.map(({ sequence }) => sequence);
    if (stale.length === 0) dispatcher.enlisted.add(transactionId, sequences);
    await dispatcher.commit();
    return stale.map(({ sequence }) => sequence);
  }

  private async conclude(transactionId: string, isCommitted: boolean): Promise<void> {
    this.dispatcher.terms();
    const sequences = this.dispatcher.enlisted.conclude(transactionId, isCommitted);
    if (isCommitted) for (const sequence of sequences) this.loans.end(sequence);
    else this.loans.recall(Math.min(...sequences));
    await this.dispatcher.commit();
  }

  private async settle({ verdict, claims, reason, leaseMs }: Settlement): Promise<Settled> {
    const { dispatcher, loans } = this;
    dispatcher.terms();
    this.activeAt = performance.now();
    const isGood = (claim: Claim): boolean =>
      loans.honours(claim) && dispatcher.isOpen(claim.sequence) && !dispatcher.enlisted.has(claim.sequence);
    const stale = claims.filter((claim) => !isGood(claim)).map(({ sequence }) => sequence);
    const good = claims.filter(isGood);
    const sequences = [...new Set(good.map(({ sequence }) => sequence))];

    if (verdict === 'extend') for (const claim of good) loans.extend(claim, Date.now() + leaseMs);
    if (verdict === 'acknowledge')
      await dispatcher.acknowledge(sequences.map((sequence) => [sequence, sequence]));
    if (verdict === 'reject')
      await Promise.all(sequences.map((sequence) => dispatcher.deadLetter(sequence, reason)));
    const delays =
      verdict === 'retry'
        ? await Promise.all(sequences.map((sequence) => dispatcher.fail(sequence, reason)))
        : [];
    sequences.forEach((sequence, index) => {
      const delay = delays[index];
      if (typeof delay === 'number') loans.rest(sequence, Date.now() + delay);
      else if (verdict !== 'extend') loans.end(sequence);
    });
    dispatcher.bell.ring();
    return { stale, lentForMs: loans.remainingMs };
  }
}
