import type { RegistryView } from '../../admin-service/registry/view.js';
import type { Sql } from '../../platform/database.js';
import { hasCode, QuaysideError } from '../../sdk/protocol/errors.js';
import { readReceipt } from '../../sdk/protocol/receipt.js';
import type { Deliveries } from '../delivery/deliveries.js';

/** The message of a receipt is kept for its transaction by the reader's counter, on whichever gateway that is. */
export class Acknowledgements {
  constructor(
    private readonly sql: Sql,
    private readonly view: RegistryView,
    private readonly counters: Deliveries['counters'],
  ) {}

  /** Durable on return, and harmless to repeat. Throws if any receipt is stale. */
  async enlist(id: string, memberId: number, receipts: string[]): Promise<void> {
    const given = receipts.map(readReceipt);
    const foreign = given.filter(
      ({ incarnation, reader }) =>
        incarnation !== this.view.state.incarnation || this.view.reader(reader)?.memberId !== memberId,
    );
    if (foreign.length > 0) throw staleError(foreign);
    for (const readerId of new Set(given.map(({ reader }) => reader))) {
      const claims = given.filter(({ reader }) => reader === readerId);
      const stale = new Set(await this.counters.call(readerId, 'enlist', { id, claims }));
      if (stale.size > 0) throw staleError(claims.filter(({ sequence }) => stale.has(sequence)));
    }
  }

  /** Has the counters settle or free the messages of a decided transaction, or of any. */
  async conclude(id?: string): Promise<void> {
    const rows = await this.sql.query<{ readerId: number; id: string; isCommitted: boolean }>(
      `SELECT DISTINCT reader_id AS "readerId", id, outcome = 'committed' AS "isCommitted"
       FROM enlisted_messages JOIN transactions ON id = transaction_id
       WHERE outcome IS NOT NULL AND ($1::text IS NULL OR transaction_id = $1) LIMIT 1000`,
      [id],
    );
    await Promise.all(
      rows.map(async ({ readerId, ...outcome }) => {
        try {
          await this.counters.call(readerId, 'conclude', outcome);
        } catch (error) {
          if (!hasCode(error, 'forbidden')) throw error;
          // The subscription has ended, and its cursor with it.
          await this.sql.query('DELETE FROM enlisted_messages WHERE reader_id = $1', [readerId]);
        }
      }),
    );
  }
}

function staleError(stale: { receipt: string }[]): QuaysideError {
  const detail = `${stale.length === 1 ? 'A receipt is' : `${stale.length} receipts are`} stale: the lease or the subscription has ended, or the message is settled or in another transaction`;
  return new QuaysideError('stale_receipt', detail, { receipts: stale.map(({ receipt }) => receipt) });
}
