import type { Caller } from '../../platform/http/route.js';
import type { Contents } from '../../sdk/protocol/batch.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Numbering, SendAnswer } from '../../sdk/protocol/operations.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import { sliceOutcome } from '../journal/entry.js';
import { producerStream } from '../journal/identity.js';
import { entriesAbout, runsOf } from '../journal/lookup.js';
import { type Answerables, idsAnswered } from '../replies/received.js';
import type { Intake } from './intake.js';

/**
 * One round of one SDK producer, which sends batch after batch without waiting. Only an unbroken prefix is
 * answered: a retryable refusal also refuses all behind it, and the producer starts a new round from there.
 * A final refusal uses up its numbers, and the round goes on.
 */
export class ProducerRound {
  private after = 0;
  private refusal: QuaysideError | undefined;
  private latest: Promise<unknown> = Promise.resolve();
  /** Set once there has been a reply, whose request may have to be looked up; later batches line up behind that. */
  private lookUp: Promise<Answerables> | undefined;

  constructor(
    private readonly core: Core,
    private readonly intake: Intake,
    readonly round: number,
  ) {}

  send(sender: Caller, channelName: string, numbering: Numbering, contents: Contents): Promise<SendAnswer> {
    const ids = idsAnswered(contents.headers.slice(0, limits.batchMessages));
    if (this.lookUp || ids.length > 0)
      this.lookUp = Promise.resolve(this.lookUp).then(() => this.intake.received.find(sender.id, ids));
    const submit = (answerables?: Answerables): Promise<SendAnswer> =>
      this.submit(sender, channelName, numbering, contents, answerables);
    const own = this.lookUp?.then(submit) ?? submit();
    own.catch(ignore);
    const answer = this.latest.then(() => own);
    this.latest = answer;
    return answer;
  }

  private async submit(
    { id: senderId, actingMember }: Caller,
    channelName: string,
    numbering: Numbering,
    contents: Contents,
    answerables: Answerables | undefined,
  ): Promise<SendAnswer> {
    if (this.refusal) throw this.refusal;
    const { view } = this.core;
    const { number, producer } = numbering;
    const count = contents.sizes.length;
    let stream = '';
    let answer: Promise<SendAnswer>;
    try {
      const channel = view.channelNamed(channelName);
      stream = producerStream(senderId, channel.id, producer);
      const place = { stream, number, after: this.after };
      answer = this.intake.submit(view.member(senderId), channel, contents, {
        place,
        actingMember,
        answerables,
      });
      this.after = number + count;
    } catch (error) {
      if (!(error instanceof QuaysideError)) throw error;
      if (error.retryable) throw (this.refusal = error);
      answer = this.refuse({ stream, number, count }, error);
    }
    return answer;
  }

  /** A resend that is refused now may have been taken the first time, and then keeps that outcome. */
  private async refuse(
    span: { stream: string; number: number; count: number },
    error: QuaysideError,
  ): Promise<SendAnswer> {
    const entries = this.round > 0 ? await entriesAbout(this.core.database, [span]) : [];
    const ids: SendAnswer['ids'] = {};
    const outcomes = runsOf(entries, span).map(({ entry, number, count }) => {
      if (!entry) return { count, status: 'rejected', problem: error.toProblem() } as const;
      const offset = number - entry.number;
      entry.headers
        .slice(offset, offset + count)
        .forEach(({ id }, index) => id && (ids[number - span.number + index] = id));
      return sliceOutcome(entry.outcome, offset, count);
    });
    return { stream: span.stream, ids, outcomes };
  }
}
