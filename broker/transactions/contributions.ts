import { hash } from 'node:crypto';
import type { Channel, Member } from '../../admin-service/registry/entities.js';
import type { Content } from '../../extensions/engine/content.js';
import type { Sql } from '../../platform/database.js';
import type { Vote } from '../../sdk/protocol/api/transactions.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { readReceipt } from '../../sdk/protocol/receipt.js';
import type { Core } from '../core.js';
import type { Intake } from '../intake/intake.js';
import { type Answerables, idsAnswered } from '../replies/received.js';
import type { Acknowledgements } from './acknowledgements.js';
import { faultOf } from './causes.js';
import type { Decider } from './deciding.js';
import {
  loadTransaction,
  lockTransaction,
  type Participant,
  participantOf,
  type Transaction,
} from './log.js';
import { addMessages, addReceipts, addVote, openPart, type Staged, streamOf, weigh } from './parts.js';

/** Takes what members add to transactions. */
export class Contributions {
  constructor(
    private readonly core: Core,
    private readonly intake: Intake,
    private readonly acknowledgements: Acknowledgements,
    private readonly decider: Decider,
  ) {}

  /** Runs a call that adds to a transaction. If it is refused for good, the whole transaction fails with it. */
  async guard<Result>(id: string, memberId: number, add: () => Promise<Result>): Promise<Result> {
    participantOf(await loadTransaction(this.core.database, id), memberId);
    try {
      return await add();
    } catch (error) {
      await this.fail(id, memberId, error);
      throw error;
    }
  }

  /** A part that has voted is complete, and no later call spoils it. */
  async fail(id: string, memberId: number, error: unknown): Promise<void> {
    if (!(error instanceof QuaysideError) || error.retryable) return;
    await this.decider.abort(id, (transaction) =>
      participantOf(transaction, memberId).vote === null
        ? faultOf(this.core.view, memberId, error.toProblem())
        : undefined,
    );
    await this.acknowledgements.conclude(id);
  }

  /** Returns the id that the message will have. */
  async send(
    id: string,
    sender: Member,
    channel: Channel,
    content: Content,
    answerables?: Answerables,
  ): Promise<string> {
    const message = this.check(sender, channel, content, answerables);
    return this.add(id, sender, [message], (_sql, { messages }) =>
      Promise.resolve(message.header.id ?? `${streamOf(id, sender.id, channel.id)}.${messages}`),
    );
  }

  async acknowledge(id: string, member: Member, receipts: string[]): Promise<void> {
    receipts.forEach(readReceipt);
    await this.add(id, member, [], (sql, transaction, part) => addReceipts(sql, transaction, part, receipts));
    await this.acknowledgements.enlist(id, member.id, receipts);
  }

  /** Adds the rest of a member's part, and closes it. A repeat of the same vote, or one that adds nothing, does nothing. */
  async vote(transaction: Transaction, member: Member, vote: Vote): Promise<void> {
    const { messages = [], receipts = [], branches = [] } = vote;
    const digest = hash('sha256', JSON.stringify([messages, receipts]), 'base64url');
    const isRepeat = (current: Transaction): boolean => {
      const earlier = participantOf(current, member.id).vote;
      return earlier !== null && (earlier === digest || messages.length + receipts.length === 0);
    };
    if (isRepeat(transaction)) return;
    try {
      receipts.forEach(readReceipt);
      await this.add(
        transaction.id,
        member,
        await this.checkAll(member, messages),
        async (sql, locked, part) => {
          await addReceipts(sql, locked, part, receipts);
          await addVote(sql, locked, part, { digest, prepared: branches });
        },
      );
    } catch (error) {
      // The first attempt may have been under way all along.
      if (isRepeat(await loadTransaction(this.core.database, transaction.id))) return;
      await this.fail(transaction.id, member.id, error);
      throw error;
    }
  }

  private async checkAll(sender: Member, messages: NonNullable<Vote['messages']>): Promise<Staged[]> {
    const answerables = await this.intake.received.find(
      sender.id,
      idsAnswered(messages.map(({ header }) => header)),
    );
    return messages.map(({ channel, header, body, bodyBase64 }, index) => {
      const bytes = bodyBase64 === undefined ? Buffer.from(body ?? '') : Buffer.from(bodyBase64, 'base64');
      const isWhole =
        bodyBase64 === undefined
          ? body?.isWellFormed()
          : body === undefined && bytes.toString('base64') === bodyBase64;
      if (!isWhole)
        throw invalid(`messages.${index}`, 'must have either body, as text, or bodyBase64, as padded base64');
      return this.check(sender, this.core.view.channelNamed(channel), { header, body: bytes }, answerables);
    });
  }

  private check(
    sender: Member,
    channel: Channel,
    { header, body }: Content,
    answerables?: Answerables,
  ): Staged {
    const contents = { headers: [header], sizes: [body.length], bodies: body };
    const [checked = header] = this.intake.check(sender, channel, contents, { answerables });
    if (checked.request?.address)
      throw invalid(
        'request',
        'cannot be one whose caller waits, since nobody gets it before the commit; use ask',
      );
    return { channelId: channel.id, header: checked, body };
  }

  private async add<Result>(
    id: string,
    member: Member,
    messages: Staged[],
    more: (sql: Sql, transaction: Transaction, part: Participant) => Promise<Result>,
  ): Promise<Result> {
    const { database, view } = this.core;
    const { allowances } = this.intake;
    const { messagesPerSecond } = view.quotasOf(member);
    if (messages.length > messagesPerSecond)
      throw invalid(
        'messages',
        `must not be more than the ${messagesPerSecond} that ${member.name} may send in a second`,
        'too_large',
      );
    if (messages.length > 0) allowances.checkStorage(member);
    const release = allowances.admit(member, messages.length, weigh(messages));
    return database
      .transaction(async (sql) => {
        const transaction = await lockTransaction(sql, id);
        const part = openPart(view, transaction, member.id);
        await addMessages(sql, transaction, part, messages);
        return more(sql, transaction, part);
      })
      .finally(release);
  }
}
