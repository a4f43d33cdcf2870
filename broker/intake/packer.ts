import { weightOf } from '../../sdk/protocol/batch.js';
import { messageOf, unavailable } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { ignore, pause, within } from '../../sdk/protocol/waiting.js';
import type { Publisher } from '../amqp/publisher.js';
import type { Queue } from '../amqp/topology.js';
import type { Core } from '../core.js';
import type { Lanes } from '../interceptor/lanes.js';
import type { Submission, SubmissionLabel } from '../interceptor/submission.js';
import { probationMs } from '../journal/proven-queues.js';
import type { Tickets } from './tickets.js';

const verdictMs = 5000;
/** A parcel that RabbitMQ has, and whose verdict takes longer than this, no longer holds back the next. */
const promptMs = 20;

interface Outlet {
  publisher: Publisher;
  declaredAt: number;
  trusted?: Promise<void>;
}

interface Waiter {
  submission: Submission;
  resolve: (outcomes: Outcome[]) => void;
  reject: (error: Error) => void;
}

/**
 * Gathers what is sent to one owner queue into parcels. A parcel leaves as soon as it is as large as all that await their
 * verdict: so a lone message leaves at once, and under load a few large parcels take turns.
 */
export class Packer {
  private waiters: Waiter[] = [];
  private bytes = 0;
  private bytesUnderWay = 0;
  private isScheduled = false;
  private outlet: Promise<Outlet> | undefined;
  private readonly queue: Queue;
  usedAt = performance.now();

  constructor(
    private readonly core: Core,
    private readonly tickets: Tickets,
    private readonly lanes: Lanes,
    private readonly lane: number,
  ) {
    this.queue = core.rabbit.topology.ownerQueue(lane);
  }

  /** Resolves with the interceptor's verdict or, if that is late, `queued`. Submissions keep their order. */
  submit(submission: Submission): Promise<Outcome[]> {
    const bytes = weightOf(submission);
    if (this.bytes + bytes > limits.parcelBytes) this.flush();
    this.bytes += bytes;
    this.usedAt = performance.now();
    this.schedule();
    return new Promise((resolve, reject) => this.waiters.push({ submission, resolve, reject }));
  }

  close(): void {
    this.outlet?.then(({ publisher }) => publisher.close(), ignore);
  }

  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      if (this.bytes >= Math.min(this.bytesUnderWay, limits.parcelBytes / 2)) this.flush();
    });
  }

  private flush(): void {
    if (this.waiters.length === 0) return;
    const { waiters, bytes } = this;
    this.waiters = [];
    this.bytes = 0;
    this.ship(
      waiters.map(({ submission }) => submission),
      bytes,
    ).then(
      (outcomes) => waiters.forEach(({ resolve }, index) => resolve(outcomes[index] ?? [])),
      (error: unknown) => {
        const refusal = unavailable(
          `${messageOf(error)}; send again, with the same idempotency key if any`,
          error,
        );
        for (const { reject } of waiters) reject(refusal);
      },
    );
  }

  private async ship(submissions: Submission[], bytes: number): Promise<Outcome[][]> {
    const { ticket, verdicts } = this.tickets.issue();
    const published = this.publish(ticket, submissions);
    const verdictsWithin = async (milliseconds: number): Promise<Outcome[][] | undefined> => {
      await published;
      // With PostgreSQL away, none will come.
      return within(this.core.presence.isFresh ? milliseconds : 0, verdicts, ignore);
    };
    const lateOrQueued = async (): Promise<Outcome[][]> => {
      const late = await verdictsWithin(verdictMs);
      if (late) return late;
      const outlet = await published;
      await (outlet.trusted ??= this.trust(outlet));
      return submissions.map(({ sizes }) => [{ count: sizes.length, status: 'queued' }]);
    };
    try {
      const prompt = await this.underWay(bytes, Promise.race([verdicts, verdictsWithin(promptMs)]));
      return prompt ?? (await Promise.race([verdicts, lateOrQueued()]));
    } finally {
      this.tickets.cancel(ticket);
    }
  }

  private async underWay<Result>(bytes: number, journey: Promise<Result>): Promise<Result> {
    this.bytesUnderWay += bytes;
    try {
      return await journey;
    } finally {
      this.bytesUnderWay -= bytes;
      if (this.waiters.length > 0) this.schedule();
    }
  }

  private async publish(ticket: number, submissions: Submission[]): Promise<Outlet> {
    const { presence, view } = this.core;
    const epoch = this.lanes.epochHere(this.lane);
    const label: SubmissionLabel = { gateway: presence.self, ticket, epoch, version: view.state.version };
    const outlet = await (this.outlet ??= this.open());
    await outlet.publisher.publish(this.queue, label, submissions);
    return outlet;
  }

  private async open(): Promise<Outlet> {
    const forget = (): void => void (this.outlet = undefined);
    const publisher = await this.core.rabbit.openPublisher(forget).catch((error: unknown) => {
      forget();
      throw error;
    });
    await publisher.declare(this.queue);
    return { publisher, declaredAt: performance.now() };
  }

  /** A message that is only `queued` is nowhere but in the owner queue, which must therefore be past its probation. */
  private async trust({ publisher, declaredAt }: Outlet): Promise<void> {
    await pause(declaredAt + probationMs - performance.now());
    await publisher.declare(this.queue);
    if (await this.lanes.trust(this.lane)) return;
    publisher.close();
    throw unavailable("The channel's queue is being replaced");
  }
}
