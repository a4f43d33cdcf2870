import type { NewTransaction, TransactionState } from '../protocol/api/transactions.js';
import { QuaysideError } from '../protocol/errors.js';
import { insist, type Means } from './means.js';
import { TransactionLog } from './log.js';
import { Transaction } from './transaction.js';

export type TransactionWork = (transaction: Transaction) => unknown;

/** Units of sends, acknowledgements and work in databases, which take effect wholly or not at all. */
export class Transactions extends TransactionLog {
  private readonly underWay = new Set<Transaction>();
  /** Those that their caller must end. */
  private readonly manual = new WeakSet<Transaction>();

  constructor(private readonly means: Means) {
    super(means.identity.session);
  }

  /** Commits if the work returns, and rolls back if it throws. See `Transaction.commit` for what an error means. */
  async run(work: TransactionWork, terms: NewTransaction = {}): Promise<TransactionState> {
    const transaction = this.open(await insist(this.means, '/v1/transactions', terms));
    await perform(work, transaction);
    return transaction.commit();
  }

  /** The caller must `commit` or `rollBack`. */
  async begin(terms: NewTransaction = {}): Promise<Transaction> {
    const transaction = this.open(await insist(this.means, '/v1/transactions', terms));
    this.manual.add(transaction);
    return transaction;
  }

  /**
   * Does this member's whole part in another's transaction: it votes to commit if the work returns, and aborts the
   * transaction if it throws. It resolves once it has voted, and `ended` once the outcome has been applied.
   */
  async join(id: string, work: TransactionWork): Promise<Pick<Transaction, 'id' | 'ended'>> {
    const state = await this.get(id);
    const { member } = this.means.identity;
    if (state.status === 'aborted')
      throw new QuaysideError('transaction_aborted', `The transaction was aborted: ${state.reason ?? ''}`);
    if (state.initiator === member || state.participants.some((part) => part.member === member && part.voted))
      throw new QuaysideError('conflict', `${member} has begun the transaction, or has voted in it already`);
    const transaction = this.open(state);
    await perform(work, transaction);
    await transaction.prepare();
    return transaction;
  }

  /** Waits for those under way. One from `begin` that has not voted is rolled back. */
  async drain(): Promise<void> {
    for (const transaction of this.underWay)
      if (this.manual.has(transaction)) void transaction.rollBack('Its connection was closed');
    await Promise.all([...this.underWay].map(({ ended }) => ended));
  }

  private open(state: TransactionState): Transaction {
    const transaction = new Transaction(this.means, state);
    this.underWay.add(transaction);
    void transaction.ended.then(() => this.underWay.delete(transaction));
    return transaction;
  }
}

/** What was thrown may quote a message, so the other participants are not told of it. */
async function perform(work: TransactionWork, transaction: Transaction): Promise<void> {
  try {
    await work(transaction);
  } catch (error) {
    await transaction.rollBack();
    throw error;
  }
}
