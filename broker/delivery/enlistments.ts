import type { Sql } from '../../platform/database.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Cursor } from './cursor.js';

/**
 * The messages of one reader whose acknowledgement awaits a transaction's outcome. Until then they are neither handed
 * out nor ended. That is stored with the cursor, so the transaction can be decided anywhere, without the reader's lease.
 * Changes count once the cursor has been committed.
 */
export class Enlistments {
  private constructor(
    private readonly readerId: number,
    private readonly cursor: Cursor,
    /** By sequence. */
    private readonly transactions: Map<number, string>,
  ) {}

  static async load(sql: Sql, readerId: number, cursor: Cursor): Promise<Enlistments> {
    const rows = await sql.query<{ sequence: number; id: string }>(
      'SELECT sequence, transaction_id AS id FROM enlisted_messages WHERE reader_id = $1',
      [readerId],
    );
    return new Enlistments(readerId, cursor, new Map(rows.map(({ sequence, id }) => [sequence, id])));
  }

  get isEmpty(): boolean {
    return this.transactions.size === 0;
  }

  transactionOf(sequence: number): string | undefined {
    return this.transactions.get(sequence);
  }

  has(sequence: number): boolean {
    return this.transactions.has(sequence);
  }

  /** For verdicts that depend on the outcome. The error has the receiver ask again. */
  requireFree(sequence: number): void {
    if (this.has(sequence)) throw unavailable('The message is part of a transaction that has not ended');
  }

  add(transactionId: string, given: number[]): void {
    const sequences = [...new Set(given)].filter((sequence) => !this.has(sequence));
    if (sequences.length === 0) return;
    for (const sequence of sequences) this.transactions.set(sequence, transactionId);
    this.cursor.settle([], async (sql) => {
      await sql.query('INSERT INTO enlisted_messages SELECT $1, unnest($2::bigint[]), $3', [
        this.readerId,
        sequences,
        transactionId,
      ]);
    });
  }

  /** Settles a transaction's messages, or frees them, and returns their sequences. */
  conclude(transactionId: string, isCommitted: boolean): number[] {
    const sequences = [...this.transactions].flatMap(([sequence, id]) =>
      id === transactionId ? sequence : [],
    );
    if (sequences.length === 0) return [];
    for (const sequence of sequences) this.transactions.delete(sequence);
    this.cursor.settle(isCommitted ? sequences.map((sequence) => [sequence, sequence]) : [], async (sql) => {
      await sql.query('DELETE FROM enlisted_messages WHERE reader_id = $1 AND transaction_id = $2', [
        this.readerId,
        transactionId,
      ]);
    });
    return sequences;
  }
}
