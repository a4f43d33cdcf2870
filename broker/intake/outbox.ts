import { weightOf } from '../../sdk/protocol/batch.js';
import { messageOf, unavailable } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Publisher } from '../amqp/publisher.js';
import { youngQueueMs } from '../amqp/topology.js';
import type { Core } from '../core.js';
import type { Submission, SubmissionLabel } from '../interceptor/submission.js';
import type { Tickets } from './tickets.js';

const verdictMs = 5000;
/** With this many parcels unconfirmed, the next one is left to grow. */
const parcelsInFlight = 2;

interface Waiter {
  submission: Submission;
  resolve: (outcomes: Outcome[]) => void;
  reject: (error: Error) => void;
}

/** Gathers what is sent to one owner queue into parcels. There is no timer: a lone message leaves at once. */
export class Outbox {
  private waiters: Waiter[] = [];
  private bytes = 0;
  private unconfirmed = 0;
  private isScheduled = false;
  private publisher: Promise<Publisher> | undefined;
  private declaredAt = Infinity;
  usedAt = performance.now();

  constructor(
    private readonly core: Core,
    private readonly tickets: Tickets,
    private readonly lane: number,
  ) {}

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
    this.publisher?.then((publisher) => publisher.close(), ignore);
  }

  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      if (this.unconfirmed < parcelsInFlight || this.bytes > limits.parcelBytes / 2) this.flush();
    });
  }

  private flush(): void {
    if (this.waiters.length === 0) return;
    const waiters = this.waiters;
    this.waiters = [];
    this.bytes = 0;
    const ticket = this.tickets.issue((outcomes) => {
      waiters.forEach(({ submission, resolve }, index) => {
        resolve(outcomes?.[index] ?? [{ count: submission.sizes.length, status: 'queued' }]);
      });
    });
    this.publish(ticket, waiters).then(
      () => this.tickets.expire(ticket, this.patienceMs()),
      (error: unknown) => {
        this.tickets.cancel(ticket);
        const refusal = unavailable(
          `${messageOf(error)}; send again, with the same idempotency key if any`,
          error,
        );
        for (const { reject } of waiters) reject(refusal);
      },
    );
  }

  private async publish(ticket: number, waiters: Waiter[]): Promise<void> {
    const { presence, rabbit, view } = this.core;
    const label: SubmissionLabel = { gateway: presence.self, ticket, version: view.state.version };
    const submissions = waiters.map(({ submission }) => submission);
    this.unconfirmed++;
    try {
      const publisher = await (this.publisher ??= this.open());
      await publisher.publish(rabbit.topology.ownerQueue(this.lane), label, submissions);
    } finally {
      this.unconfirmed--;
      if (this.waiters.length > 0) this.schedule();
    }
  }

  private async open(): Promise<Publisher> {
    const { rabbit } = this.core;
    const forget = (): void => void (this.publisher = undefined);
    const publisher = await rabbit.openPublisher(forget).catch((error: unknown) => {
      forget();
      throw error;
    });
    await publisher.declare(rabbit.topology.ownerQueue(this.lane));
    this.declaredAt = performance.now();
    return publisher;
  }

  /** With PostgreSQL away no verdict will come, and it is enough that the queue is old enough to trust. */
  private patienceMs(): number {
    return this.core.presence.isFresh ? verdictMs : this.declaredAt + youngQueueMs - performance.now();
  }
}
