import { onlyRow, type Sql } from '../../platform/database.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Lease } from '../cluster/lease.js';
import type { CursorWrite, CursorWriter } from './cursor-writer.js';
import type { Screening } from './screening.js';

export interface Failure {
  attempts: number;
  error: string;
}

export interface StoredCursor {
  settledThrough: number;
  settledAbove: Range[];
  handedThrough: number;
  failures: Record<number, Failure>;
  screening: Screening | null;
}

/** How far one reader has got. Changes are made in memory, and count once `commit` has resolved. */
export class Cursor {
  /** Acknowledged, or ended in some other way. It starts at 0, so `through` is the cursor proper. */
  readonly settled: RangeSet;
  readonly failures: Map<number, Failure>;
  handedThrough: number;
  screening: Screening | null;
  /** What PostgreSQL has of `settled.through`. */
  storedThrough: number;
  readonly commit = coalesce(() => this.write());
  private effects: ((sql: Sql) => Promise<void>)[] = [];
  private fault: Error | undefined;

  private constructor(
    private readonly writer: CursorWriter,
    private readonly lease: Lease,
    stored: StoredCursor,
  ) {
    this.settled = new RangeSet([[0, stored.settledThrough], ...stored.settledAbove]);
    this.failures = new Map(
      Object.entries(stored.failures).map(([sequence, failure]) => [Number(sequence), failure]),
    );
    this.handedThrough = stored.handedThrough;
    this.screening = stored.screening;
    this.storedThrough = stored.settledThrough;
  }

  static async load(writer: CursorWriter, lease: Lease): Promise<Cursor> {
    const rows = await writer.database.query<StoredCursor>(
      `SELECT settled_through AS "settledThrough", settled_above AS "settledAbove", handed_through AS "handedThrough",
         failures, screening FROM readers WHERE id = $1`,
      [lease.key],
    );
    return new Cursor(writer, lease, onlyRow(rows));
  }

  /** `effect` is written in the same transaction, so a message is never settled without its record. */
  settle(ranges: readonly Range[], effect?: (sql: Sql) => Promise<void>): void {
    for (const range of ranges) this.settled.add(range);
    for (const sequence of this.failures.keys())
      if (this.settled.has(sequence)) this.failures.delete(sequence);
    if (effect) this.effects.push(effect);
  }

  private async write(): Promise<void> {
    // What a failed commit had settled must not get into a later one without its effects.
    if (this.fault) throw this.fault;
    const write: CursorWrite = {
      key: this.lease.key,
      epoch: this.lease.epoch,
      settledThrough: this.settled.through,
      settledAbove: this.settled.toJSON().slice(1),
      handedThrough: this.handedThrough,
      failures: Object.fromEntries(this.failures),
      // A copy, since the write may wait while more is judged.
      screening: this.screening && structuredClone(this.screening),
    };
    try {
      await this.writer.write(write, this.effects.splice(0));
    } catch (error) {
      throw (this.fault = unavailable('The delivery was interrupted', error));
    }
    this.storedThrough = write.settledThrough;
  }
}
