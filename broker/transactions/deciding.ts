import type { Channel } from '../../admin-service/registry/entities.js';
import { Trial } from '../../extensions/engine/trial.js';
import type { Sql } from '../../platform/database.js';
import { metrics } from '../../platform/metrics.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { readReceipt } from '../../sdk/protocol/receipt.js';
import type { Core } from '../core.js';
import { surroundingsOf } from '../extensions/surroundings.js';
import type { Intake } from '../intake/intake.js';
import { overtaken } from '../interceptor/commit.js';
import type { Submission } from '../interceptor/submission.js';
import type { Acknowledgements } from './acknowledgements.js';
import { faultOf, lapseOf } from './causes.js';
import { secure, writeMessages, writeRejection } from './effects.js';
import { hear, type Hearing, loadSubmissions, type Refusal, refusalOf } from './hearing.js';
import { type Cause, lockTransaction, type Participant, type Transaction, writeDecision } from './log.js';

/**
 * Decides transactions. The log, the journal and the steps' state are in one database, so the members' messages are
 * judged in the very commit that holds the decision: no session is ever in doubt about a send, and nothing can come
 * between a verdict and its effect. Any gateway may do this, several at once, and stop at any point.
 */
export class Decider {
  constructor(
    private readonly core: Core,
    private readonly intake: Intake,
    private readonly acknowledgements: Acknowledgements,
  ) {}

  /** For a transaction that has every vote, and so no longer changes. On return it has an outcome. */
  async decide(transaction: Transaction): Promise<void> {
    const { view } = this.core;
    await view.catchUp();
    const submissions = await loadSubmissions(this.core, transaction.id);
    const channelIds = new Set(submissions.map(({ channelId }) => channelId));
    const channels = [...channelIds].map((id) => view.channel(id)).filter(({ endedAt }) => !endedAt);
    await Promise.all(channels.map((channel) => this.intake.awaitEarlier(channel)));
    const trial = new Trial(surroundingsOf(this.core));
    for (let isDecided = false; !isDecided;)
      isDecided = await this.attempt(transaction, trial, submissions).catch((error: unknown) =>
        overtaken(view, error),
      );
  }

  /** Does nothing to one that is decided, or for which `causeOf` has no cause. */
  async abort(id: string, causeOf: (transaction: Transaction) => Cause | undefined): Promise<void> {
    await this.whileUndecided(id, async (sql, transaction) => {
      const cause = causeOf(transaction);
      if (cause) await writeDecision(sql, id, cause);
      return true;
    });
  }

  /** Returns false if what it rested on has changed meanwhile. */
  private async attempt(transaction: Transaction, trial: Trial, submissions: Submission[]): Promise<boolean> {
    const { view } = this.core;
    const { id } = transaction;
    // Taken first, so that the commit fails if a subscription ends after its receipts have been checked.
    const channelsRead = this.channelsRead(transaction);
    const obstacle = lapseOf(view, transaction) ?? (await this.enlist(id, transaction.participants));
    if (obstacle) {
      await this.abort(id, () => obstacle);
      return true;
    }

    const hearing = await hear(this.core, trial, submissions);
    const refusal = refusalOf(hearing, transaction.allowsHeld);
    if (refusal) return this.refuse(id, refusal);
    let final: Hearing | undefined;
    const isDecided = await this.whileUndecided(id, async (sql) => {
      final = await secure(sql, hearing, (again) => !refusalOf(again, transaction.allowsHeld), channelsRead);
      if (!final) return false;
      if (submissions.length > 0) await writeMessages(sql, id, final);
      await writeDecision(sql, id, 'commit');
      return true;
    });
    for (const { status, count } of final?.judgements.flatMap(({ outcomes }) => outcomes) ?? [])
      metrics.sent.inc({ status }, count);
    return isDecided;
  }

  /** Has the messages that participants acknowledge kept for the transaction, or returns why it cannot commit. */
  async enlist(id: string, participants: Participant[]): Promise<Cause | undefined> {
    for (const { memberId, receipts } of participants) {
      try {
        await this.acknowledgements.enlist(id, memberId, receipts);
      } catch (error) {
        if (!(error instanceof QuaysideError) || error.retryable) throw error;
        return faultOf(this.core.view, memberId, error.toProblem());
      }
    }
    return undefined;
  }

  /** The rejected message is heard again alone, so that nothing of the others shows in the steps' state. */
  private async refuse(id: string, { message, problem }: Refusal): Promise<boolean> {
    const { view } = this.core;
    const detail = `Message ${message.number + 1} of the transaction, to ${view.channel(message.channelId).name}: ${problem.detail}`;
    const cause = faultOf(view, message.senderId, { ...problem, detail });
    const alone = await hear(this.core, new Trial(surroundingsOf(this.core)), [message]);
    const isRejected = ({ plans }: Hearing): boolean => plans[0]?.entries[0]?.status === 'rejected';
    return this.whileUndecided(id, async (sql) => {
      if (isRejected(alone)) {
        const final = await secure(sql, alone, isRejected);
        if (!final) return false;
        await writeRejection(sql, id, final);
      }
      await writeDecision(sql, id, cause);
      metrics.sent.inc({ status: 'rejected' });
      return true;
    });
  }

  private whileUndecided(
    id: string,
    work: (sql: Sql, transaction: Transaction) => Promise<boolean>,
  ): Promise<boolean> {
    return this.core.database.transaction(async (sql) => {
      const transaction = await lockTransaction(sql, id);
      if (transaction.outcome) return true;
      const lapse = lapseOf(this.core.view, transaction);
      if (!lapse) return work(sql, transaction);
      await writeDecision(sql, id, lapse);
      return true;
    });
  }

  private channelsRead({ participants }: Transaction): Channel[] {
    const { view } = this.core;
    const readerIds = new Set(
      participants.flatMap(({ receipts }) => receipts.map(readReceipt)).map(({ reader }) => reader),
    );
    return [...readerIds]
      .flatMap((readerId) => view.reader(readerId) ?? [])
      .map(({ channelId }) => view.channel(channelId));
  }
}
