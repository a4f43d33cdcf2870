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
/** With this many parcels unconfirmed, the next one is left to grow. */
const parcelsInFlight = 2;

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

/** Gathers what is sent to one owner queue into parcels. There is no timer: a lone message leaves at once. */
export class Packer {
  private waiters: Waiter[] = [];
  private bytes = 0;
  private unconfirmed = 0;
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
      if (this.unconfirmed < parcelsInFlight || this.bytes > limits.parcelBytes / 2) this.flush();
    });
  }

  private flush(): void {
    if (this.waiters.length === 0) return;
    const waiters = this.waiters;
    this.waiters = [];
    this.bytes = 0;
    this.ship(waiters.map(({ submission }) => submission)).then(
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

  private async ship(submissions: Submission[]): Promise<Outcome[][]> {
    const { ticket, verdicts } = this.tickets.issue();
    const fallback = async (): Promise<Outcome[][]> => {
      const outlet = await this.publish(ticket, submissions);
      // With PostgreSQL away, no verdict will come.
      const outcomes = await within(this.core.presence.isFresh ? verdictMs : 0, verdicts, ignore);
      if (outcomes) return outcomes;
      await (outlet.trusted ??= this.trust(outlet));
      return submissions.map(({ sizes }) => [{ count: sizes.length, status: 'queued' }]);
    };
    try {
      return await Promise.race([verdicts, fallback()]);
    } finally {
      this.tickets.cancel(ticket);
    }
  }

  private async publish(ticket: number, submissions: Submission[]): Promise<Outlet> {
    const { presence, view } = this.core;
    const label: SubmissionLabel = {
      gateway: presence.self,
      ticket,
      epoch: this.lanes.epochHere(this.lane),
      version: view.state.version,
    };
    this.unconfirmed++;
    try {
      const outlet = await (this.outlet ??= this.open());
      await outlet.publisher.publish(this.queue, label, submissions);
      return outlet;
    } finally {
      this.unconfirmed--;
      if (this.waiters.length > 0) this.schedule();
    }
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
