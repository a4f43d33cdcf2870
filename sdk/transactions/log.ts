import type { BranchOutcome, TransactionState } from '../protocol/api/transactions.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** What the coordinator knows of transactions. */
export class TransactionLog {
  constructor(protected readonly session: Session) {}

  /** Those that are undecided, or that a branch has yet to apply: the member's own, or for an administrator all. */
  list(options?: CallOptions & { inDoubt?: boolean }): AsyncIterable<TransactionState> {
    return this.session.list('/v1/transactions', options);
  }

  /** `waitSeconds` waits for the outcome. */
  get(
    id: string,
    { waitSeconds, signal }: CallOptions & { waitSeconds?: number } = {},
  ): Promise<TransactionState> {
    const call = { query: { waitSeconds }, isSlow: (waitSeconds ?? 0) > 20, signal };
    return this.session.call('GET', path`/v1/transactions/${id}`, call);
  }

  /** For an administrator. Fails as `conflict` if the transaction has committed. */
  abort(id: string, reason?: string, { signal }: CallOptions = {}): Promise<TransactionState> {
    return this.session.call('POST', path`/v1/transactions/${id}/abort`, { json: { reason }, signal });
  }

  /** For an administrator, once the remaining branches of a decided transaction have been ended by hand. */
  forget(id: string, { signal }: CallOptions = {}): Promise<TransactionState> {
    return this.session.call('POST', path`/v1/transactions/${id}/forget`, { signal });
  }

  /** For a resource that has prepared a branch. Fails as `forbidden` if the branch is not this member's. */
  async outcomeOf(branchId: string, { signal }: CallOptions = {}): Promise<BranchOutcome> {
    const call = this.session.call<{ outcome: BranchOutcome }>('GET', path`/v1/branches/${branchId}`, {
      signal,
    });
    return (await call).outcome;
  }

  /** Reports that a branch has applied its outcome, which the coordinator may then forget. */
  finish(branchId: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/branches/${branchId}`, { signal });
  }
}
