import { randomUUID } from 'node:crypto';
import { Delivery } from '../delivery.js';
import type { Message } from '../message.js';
import { channelOf, type SendOptions, type Target } from '../outgoing.js';
import type { Branch, TransactionState, Vote } from '../protocol/api/transactions.js';
import { hasCode, invalid, messageOf, QuaysideError } from '../protocol/errors.js';
import { limits } from '../protocol/limits.js';
import { toText } from '../protocol/text.js';
import { ignore } from '../protocol/waiting.js';
import type { AskOptions } from '../requesting.js';
import { jsonOf, path } from '../rest.js';
import { addressReply, type Answerable, type ReplyOptions } from '../serving.js';
import { insist, type Means } from './means.js';
import { TransactionLog } from './log.js';
import { Work } from './work.js';

/** Lets a prepared branch apply the outcome. It is called once, also if the outcome could not be learnt. */
export type BranchEnding = () => Promise<void>;

/** One member's part in a transaction. Once any call that adds to it has failed, it can only be rolled back. */
export class Transaction {
  readonly id: string;
  /** How long it may last, from its beginning. */
  readonly timeoutMs: number;
  /** Resolves once this part is over: with the last state, or undefined if the outcome could not be learnt. */
  readonly ended: Promise<TransactionState | undefined>;
  private readonly work: Work;
  private readonly branches: Promise<string>[] = [];
  private readonly endings: BranchEnding[] = [];
  private isOver = false;
  private readonly timer: NodeJS.Timeout;
  private phase: 'open' | 'voting' | 'rolling back' = 'open';
  private committing: Promise<TransactionState> | undefined;
  private fault: Error | undefined;
  private announce: (state: TransactionState | undefined) => void = ignore;

  constructor(
    private readonly means: Means,
    { id, begunAt, expiresAt }: TransactionState,
  ) {
    this.id = id;
    this.timeoutMs = Date.parse(expiresAt) - Date.parse(begunAt);
    this.work = new Work(means);
    this.ended = new Promise((resolve) => (this.announce = resolve));
    // One that is forgotten must not keep its messages and connections for ever.
    this.timer = setTimeout(() => void this.rollBack('Its time ran out'), this.timeoutMs).unref();
  }

  /** Takes what `Gateway.send` does. Attachments are uploaded at the commit, and the ids are in its result. */
  send(target: Target, body: unknown, options: SendOptions = {}): void {
    this.add(() => this.work.send(channelOf(target), body, options));
  }

  ask(target: Target, body: unknown, { replyTo, ...options }: AskOptions = {}): void {
    this.add(() => this.work.send(channelOf(target), body, { ...options, request: { replyTo } }));
  }

  reply(message: Answerable, body: unknown, options: ReplyOptions = {}): void {
    this.add(() => {
      const { channel, outgoing } = addressReply(message, options);
      this.work.send(channel, body, outgoing);
    });
  }

  /** From now on, only the commit acknowledges the message. Otherwise it comes again, as if its handler had thrown. */
  acknowledge(message: Message): void {
    this.add(() => {
      if (!(message instanceof Delivery)) throw invalid('message', 'must be one that a receiver was given');
      this.work.acknowledge(message);
    });
  }

  /** For a resource such as `participate` makes. Once `prepare` has resolved, the branch must survive any crash. */
  async addBranch(resource: string, prepare: (branchId: string) => Promise<BranchEnding>): Promise<void> {
    this.add(ignore);
    const preparing = this.call<Branch>('branches', { resource, attempt: randomUUID() }).then(
      async ({ id }) => {
        const end = await prepare(id);
        if (!this.isOver) this.endings.push(end);
        else await end().then(() => this.add(ignore));
        return id;
      },
    );
    this.branches.push(preparing);
    await preparing;
  }

  /**
   * For the initiator. On return all has taken effect, or in the case of a branch is sure to. An error means that nothing
   * has, unless it is `unavailable` and has `details.id`: the outcome is then to be had from `transactions.get`.
   */
  commit(): Promise<TransactionState> {
    return (this.committing ??= this.vote('commit').then(async (state) => {
      while (state.status !== 'committed') state = await this.submit('commit', {});
      await this.end(state);
      return state;
    }));
  }

  /** For a member that the initiator has named: votes to commit. The outcome is applied when it comes; see `ended`. */
  async prepare(): Promise<void> {
    const follow = async (state: TransactionState): Promise<TransactionState> => {
      const log = new TransactionLog(this.means.identity.session);
      while (state.decidedAt === null)
        state = await log.get(this.id, { waitSeconds: 20, signal: this.means.connection.ended });
      return state;
    };
    void follow(await this.vote('prepare'))
      .catch(ignore)
      .then((state) => this.end(state));
  }

  /** Does nothing once this part has voted. It never fails: what the gateway is not told of, it aborts in time. */
  async rollBack(reason?: string): Promise<void> {
    if (this.phase === 'voting') return;
    if (this.phase === 'open') {
      this.phase = 'rolling back';
      this.fault ??= new QuaysideError(
        'transaction_aborted',
        `The transaction was rolled back${reason ? `: ${reason}` : ''}`,
      );
      await this.end(await this.askToRollBack(reason).catch(ignore));
    }
    await this.ended;
  }

  private add(change: () => void): void {
    if (this.phase === 'voting')
      throw new QuaysideError('conflict', 'This part of the transaction has voted');
    if (this.fault) throw this.fault;
    try {
      change();
    } catch (error) {
      throw (this.fault = error as Error);
    }
  }

  private async vote(kind: 'commit' | 'prepare'): Promise<TransactionState> {
    if (this.phase === 'rolling back') await this.ended;
    if (this.phase !== 'open') this.add(ignore);
    this.phase = 'voting';
    let vote: Vote;
    try {
      if (this.fault) throw this.fault;
      const branches = await Promise.all(this.branches);
      vote = { ...(await this.work.pack()), branches };
    } catch (error) {
      await this.end(await this.askToRollBack().catch(ignore));
      throw error;
    }
    return this.submit(kind, vote);
  }

  /** After a failure the vote may have counted or not. Trying to roll back settles that, one way or the other. */
  private async submit(kind: 'commit' | 'prepare', vote: Vote): Promise<TransactionState> {
    try {
      return await this.call(kind, vote);
    } catch (error) {
      // Another instance has voted for the member, with other work.
      const isNotOurs = hasCode(error, 'conflict');
      const state = isNotOurs ? undefined : await this.askToRollBack().catch(ignore);
      if (state && state.status !== 'aborted') return state;
      await this.end(state);
      if (state ?? isNotOurs) throw error;
      const detail = `The outcome of the transaction ${this.id} is not known yet: ${messageOf(error)}`;
      throw new QuaysideError('unavailable', detail, { id: this.id }, { cause: error });
    }
  }

  /** Returns the state, also if it is too late. It does not wait out an outage. */
  private async askToRollBack(reason?: string): Promise<TransactionState> {
    const { session } = this.means.identity;
    const at = path`/v1/transactions/${this.id}`;
    const json = { reason: reason && toText(reason, limits.reasonLength) };
    const answer = session.fetch({ method: 'POST', path: `${at}/rollback`, json }, 0);
    return jsonOf(
      answer.catch((error: unknown) => {
        if (!hasCode(error, 'conflict')) throw error;
        return session.fetch({ method: 'GET', path: at }, 0);
      }),
    );
  }

  private call<Result>(action: string, json: object): Promise<Result> {
    return insist(this.means, path`/v1/transactions/${this.id}/${action}`, json);
  }

  /** A branch that cannot apply the outcome now does so when its resource recovers. */
  private async end(state: TransactionState | undefined): Promise<void> {
    clearTimeout(this.timer);
    this.isOver = true;
    await Promise.allSettled(this.endings.splice(0).map((end) => end()));
    this.work.end(state?.status === 'committed' && this.phase === 'voting');
    this.announce(state);
  }
}
