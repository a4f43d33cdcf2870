import { randomUUID } from 'node:crypto';
import { BatchBuilder, type OutgoingBatch, type Sender } from './batch-builder.js';
import { callOn, type Connection } from './connection.js';
import { sliceBatch } from './protocol/batch.js';
import { isRetryable, type Problem, QuaysideError, unavailable } from './protocol/errors.js';
import type { Header } from './protocol/header.js';
import { MiB } from './protocol/limits.js';
import type { Link } from './protocol/link.js';
import type { SendAnswer } from './protocol/operations.js';
import { resultsOf } from './protocol/results.js';
import { spareBuffers } from './protocol/spare-buffers.js';
import { backOffMs, pause } from './protocol/waiting.js';

const window = { bytes: 8 * MiB, batches: 32 };
/** The gateway remembers a producer's numbers for 30 days; one that has rested for a while starts afresh. */
const restMs = 3_600_000;

/**
 * Numbers the messages for one channel, and sends them in batches without waiting for answers. After a broken
 * link or a retryable refusal it goes back to the oldest unanswered one; the gateway drops what it has had.
 */
export class Producer {
  /** What the ids of its messages start with; known from the first answer. */
  stream: string | undefined;
  private name: string = randomUUID();
  private nextNumber = 0;
  private round = 0;
  private readonly builder = new BatchBuilder();
  /** Answered batches leave from the front. The first `inFlight` have been sent in this round, on `link`. */
  private batches: OutgoingBatch[] = [];
  private inFlight = 0;
  private link: Link | undefined;
  private burst = Infinity;
  private isScheduled = false;
  private isHolding = false;
  private failures = 0;
  private fault: QuaysideError | undefined;
  private answeredAt = performance.now();
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly channel: string,
    private readonly timeoutMs: number,
    /** Told how many messages, and how many bytes of them, have had their answer. */
    private readonly onAnswered: (count: number, bytes: number) => void,
    private readonly onRejected: (problem: Problem) => void,
  ) {}

  add(header: Header, content: string | Uint8Array, size: number, sender: Sender): void {
    if (!this.deadline) this.wake();
    if (!this.builder.add(header, content, size, sender)) {
      this.seal();
      this.transmit();
      this.builder.add(header, content, size, sender);
    }
    this.schedule();
  }

  /** Takes up a stream that another process may have begun. To be called before anything is added. */
  resume(name: string): void {
    this.name = name;
    // The gateway must not take this for a round that it has seen, nor for the first.
    this.round = Date.now();
  }

  /** Gives the next message this number, which may leave a gap but not go back. */
  skipTo(number: number): void {
    if (number === this.nextNumber + this.builder.count) return;
    this.seal();
    this.nextNumber = number;
  }

  /** Ends the batch that is being filled. */
  seal(): void {
    if (this.builder.isEmpty) return;
    const batch = this.builder.seal(this.nextNumber);
    this.nextNumber += batch.sizes.length;
    this.batches.push(batch);
  }

  /** Fails every send that has no answer. Some may have been published, so later ones start a new stream. */
  abandon(error: Error): void {
    this.seal();
    this.round++;
    this.inFlight = 0;
    this.name = randomUUID();
    this.nextNumber = 0;
    for (const batch of this.batches.splice(0)) this.finish(batch, () => error);
  }

  /** Fails every send that is not on its way. */
  withhold(error: Error): void {
    this.seal();
    for (const batch of this.batches.splice(this.inFlight)) this.finish(batch, () => error);
  }

  private wake(): void {
    if (performance.now() - this.answeredAt > restMs) this.abandon(unavailable('The producer has rested'));
    this.deadline = setTimeout(() => {
      const cause =
        (this.connection.openLink ? this.fault : this.connection.fault) ??
        unavailable('The gateway did not answer');
      const detail = `No answer in ${this.timeoutMs} ms, so the message may or may not have been published: ${cause.message}`;
      this.abandon(new QuaysideError(cause.code, detail, cause.details, { cause }));
    }, this.timeoutMs);
  }

  /** Waits for the end of this turn of the event loop, and no longer, so that what is sent together goes together. */
  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      if (this.inFlight === this.batches.length && !this.isHolding) this.seal();
      this.transmit();
    });
  }

  private transmit(): void {
    if (this.isHolding || this.inFlight === this.batches.length) return;
    // A round keeps to one link, since the gateway checks its order per link.
    if (this.inFlight === 0) this.link = this.connection.openLink;
    if (!this.link) return void this.hold(0);
    let bytes = 0;
    for (const { bodies } of this.batches.slice(0, this.inFlight)) bytes += bodies.length;
    const most = Number.isFinite(this.burst) ? 1 : window.batches;
    for (
      let batch = this.nextBatch();
      batch && this.inFlight < most && bytes < window.bytes;
      batch = this.nextBatch()
    ) {
      bytes += batch.bodies.length;
      this.inFlight++;
      this.send(this.link, batch);
    }
  }

  /** Splits the next batch if a rate limit would never let it through whole. */
  private nextBatch(): OutgoingBatch | undefined {
    const batch = this.batches[this.inFlight];
    if (!batch || batch.sizes.length <= this.burst) return batch;
    batch.space = undefined;
    const front = { ...sliceBatch(batch, 0, this.burst), senders: batch.senders.slice(0, this.burst) };
    const rest = { ...sliceBatch(batch, this.burst), senders: batch.senders.slice(this.burst) };
    this.batches.splice(this.inFlight, 1, front, rest);
    return front;
  }

  private send(link: Link, batch: OutgoingBatch): void {
    const { round } = this;
    const { number, headers, sizes, bodies } = batch;
    callOn(link, 'send', { channel: this.channel, producer: this.name, number, round }, [
      { headers, sizes, bodies },
    ]).then(
      ({ value }) => round === this.round && this.answer(batch, value),
      (error: unknown) =>
        round === this.round &&
        (isRetryable(error) ? this.goBack(error) : this.answer(batch, error as Error)),
    );
  }

  private answer(batch: OutgoingBatch, answer: SendAnswer | Error): void {
    this.batches.splice(this.batches.indexOf(batch), 1);
    this.inFlight--;
    this.failures = 0;
    this.answeredAt = performance.now();
    this.deadline?.refresh();
    if (!(answer instanceof Error)) this.stream = answer.stream;
    const results = answer instanceof Error ? [] : resultsOf(answer, batch.number);
    this.finish(batch, (index) => results[index] ?? (answer as Error));
    for (const outcome of answer instanceof Error ? [] : answer.outcomes)
      if (outcome.status === 'rejected') this.onRejected(outcome.problem);
    if (this.deadline) this.schedule();
  }

  private finish(
    { senders, bodies, space }: OutgoingBatch,
    resultAt: (index: number) => Parameters<Sender['resolve']>[0] | Error,
  ): void {
    senders.forEach((sender, index) => {
      const result = resultAt(index);
      if (result instanceof Error) sender.reject(result);
      else sender.resolve(result);
    });
    if (this.batches.length === 0 && this.builder.isEmpty) {
      clearTimeout(this.deadline);
      this.deadline = undefined;
      this.burst = Infinity;
    }
    if (space) spareBuffers.giveBack(space);
    this.onAnswered(senders.length, bodies.length);
  }

  private goBack(error: QuaysideError): void {
    this.round++;
    this.inFlight = 0;
    this.fault = error;
    this.burst = error.details.burst ?? this.burst;
    const isThrottled = error.code !== 'unavailable';
    void this.hold(isThrottled ? (error.details.retryAfterMs ?? 0) : backOffMs(++this.failures, 50, 1000));
  }

  private async hold(milliseconds: number): Promise<void> {
    this.isHolding = true;
    try {
      await pause(milliseconds, this.connection.ended);
      await this.connection.ready();
      this.schedule();
    } catch (error) {
      this.abandon(error as Error);
    } finally {
      this.isHolding = false;
    }
  }
}
