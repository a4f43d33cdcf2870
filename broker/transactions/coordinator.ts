import { forbidden } from '../../admin-service/registry/rights.js';
import type { NewTransaction, TransactionState, Vote } from '../../sdk/protocol/api/transactions.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { transactionLimits } from '../../sdk/protocol/transactions.js';
import { ignore, within } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import type { Intake } from '../intake/intake.js';
import type { Lanes } from '../interceptor/lanes.js';
import { Acknowledgements } from './acknowledgements.js';
import { errorOf } from './causes.js';
import { Contributions } from './contributions.js';
import { Decider } from './deciding.js';
import {
  type Cause,
  hasAllVotes,
  insertTransaction,
  loadTransaction,
  type Participant,
  participantOf,
  type Transaction,
} from './log.js';
import { poll } from './polling.js';
import { present, standingsOf } from './presenting.js';

/** How long an answer waits for a decision to show in the cursors and the journal. It shows in any case. */
const effectMs = 5000;

/**
 * A transaction has an initiator and any number of named members. Each adds sends, acknowledgements and branches,
 * and then votes; with the last vote it is decided. A transacted session is one without other members or branches.
 */
export class Coordinator {
  readonly acknowledgements: Acknowledgements;
  readonly decider: Decider;
  readonly contributions: Contributions;

  constructor(
    private readonly core: Core,
    private readonly lanes: Lanes,
    intake: Intake,
    deliveries: Deliveries,
  ) {
    this.acknowledgements = new Acknowledgements(core.database, core.view, deliveries.counters);
    this.decider = new Decider(core, intake, this.acknowledgements);
    this.contributions = new Contributions(core, intake, this.acknowledgements, this.decider);
  }

  async begin(initiatorId: number, terms: NewTransaction): Promise<TransactionState> {
    const { database, view } = this.core;
    const {
      members = [],
      allowHeld = false,
      timeoutSeconds = transactionLimits.defaultTimeoutSeconds,
    } = terms;
    const memberIds = members.map((name, index) => {
      const { id, role } = view.memberNamed(name);
      if (role === 'alliance') throw invalid(`members.${index}`, 'is an alliance, which cannot vote');
      return id;
    });
    const begun = await insertTransaction(database, {
      initiatorId,
      memberIds,
      allowsHeld: allowHeld,
      timeoutSeconds,
    });
    return present(view, begun);
  }

  /** The initiator's vote is its `commit`, and another member's its `prepare`. Throws if the transaction is aborted. */
  async vote(id: string, memberId: number, kind: 'commit' | 'prepare', vote: Vote): Promise<void> {
    const { database, view } = this.core;
    const before = await loadTransaction(database, id);
    participantOf(before, memberId);
    if ((before.initiatorId === memberId) !== (kind === 'commit'))
      throw forbidden('The initiator of a transaction commits it, and the other members prepare');
    await this.contributions.vote(before, view.member(memberId), vote);
    const transaction = await loadTransaction(database, id);
    if (transaction.outcome) return;
    if (hasAllVotes(transaction)) return this.decider.decide(transaction);
    const cause = await this.decider.enlist(id, [participantOf(transaction, memberId)]);
    if (cause) await this.decider.abort(id, () => cause);
  }

  /** Throws if it is too late. A member that has voted has left the decision to the initiator, unless it is that. */
  async rollBack(id: string, memberId: number, reason?: string): Promise<void> {
    await this.abort(id, (transaction) => {
      const { name } = this.core.view.member(memberId);
      if (participantOf(transaction, memberId).vote !== null && transaction.initiatorId !== memberId)
        throw new QuaysideError('conflict', `${name} has voted to commit, and must await the outcome`);
      return { reason: `${name} rolled it back${reason ? `: ${reason}` : ''}` };
    });
  }

  async abort(id: string, causeOf: (transaction: Transaction) => Cause): Promise<void> {
    await this.decider.abort(id, causeOf);
    const { outcome } = await loadTransaction(this.core.database, id);
    if (outcome === 'committed') throw new QuaysideError('conflict', 'The transaction has committed');
  }

  awaitOutcome(id: string, waitMs: number, signal?: AbortSignal): Promise<Transaction> {
    const load = (): Promise<Transaction> => loadTransaction(this.core.database, id);
    return poll(load, ({ outcome }) => outcome !== null, waitMs, signal);
  }

  /** For the answer to a vote. */
  async reportUnlessAborted(transaction: Transaction, memberId: number): Promise<TransactionState> {
    const state = await this.report(transaction, memberId);
    if (transaction.cause) throw errorOf(transaction.cause, memberId);
    return state;
  }

  /** With what only this member may know, once the decision has taken effect. */
  async report(transaction: Transaction, memberId: number): Promise<TransactionState> {
    const { id, outcome, cause, participants } = transaction;
    const part = participants.find((participant) => participant.memberId === memberId);
    const hasReceipts = outcome && participants.some(({ receipts }) => receipts.length > 0);
    const [messages] = await Promise.all([
      part && outcome === 'committed' ? this.awaitNumbers(transaction, part) : undefined,
      hasReceipts ? within(effectMs, this.acknowledgements.conclude(id).catch(ignore), ignore) : undefined,
    ]);
    const reason = cause?.fault?.memberId === memberId ? cause.fault.problem.detail : cause?.reason;
    return { ...present(this.core.view, transaction), reason, messages };
  }

  /** On return, the member's later sends cannot overtake these. */
  private async awaitNumbers(
    transaction: Transaction,
    part: Participant,
  ): Promise<TransactionState['messages']> {
    const standings = await poll(
      () => standingsOf(this.core.database, transaction, part),
      (found) => found.every(({ status }) => status !== 'queued'),
      effectMs,
    );
    const waiting = standings.filter(({ status }) => ['queued', 'held', 'scheduled'].includes(status));
    const channelIds = [...new Set(waiting.map(({ channelId }) => channelId))];
    // A lane that cannot be reached is started anew, and then finds the rows by itself.
    await Promise.allSettled(channelIds.map((channelId) => this.lanes.expectRows(channelId, part.memberId)));
    return standings.map(({ id, status, sequence, recipients }) => ({ id, status, sequence, recipients }));
  }
}
