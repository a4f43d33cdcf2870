import { LRUCache } from 'lru-cache';
import type { Log } from '../../platform/log.js';
import { messageOf, QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import type { Job, JobResult, Performer } from '../task.js';
import { Assignment } from './assignment.js';
import { defaultLimits, tasksPerProcess, turnMs, type Limits } from './limits.js';
import type { Order } from './orders.js';
import { Pool } from './pool.js';
import type { Answer, Worker } from './worker.js';

export interface WorkshopOptions {
  /** The compiled form of `NAME:VERSION`. */
  loadResource?: (pinned: string) => Promise<Buffer>;
  log?: Log;
  limits?: Partial<Limits>;
}

/** Less work than this is not worth a second process. */
const smallestShareMs = 10;
const inputsOnFirstTurn = 16;

/**
 * Does jobs in child processes. Batches take short turns, in rotation. An input cannot be interrupted, so jobs whose
 * inputs outlast a turn are kept out of a quarter of the processes, and no job gets more than half of them.
 */
export class Workshop implements Performer {
  private readonly limits: Limits;
  private readonly pool: Pool;
  /** The one that has waited longest for a turn comes first. */
  private readonly assignments = new Set<Assignment>();
  /** Milliseconds for one input on each job's last turn. */
  private readonly paces = new LRUCache<string, number>({ max: 4096 });
  private readonly preparing = new Set<string>();
  private slowTurns = 0;
  private isClosed = false;

  constructor(readonly options: WorkshopOptions = {}) {
    this.limits = { ...defaultLimits, ...options.limits };
    this.pool = new Pool(this.limits, () => this.dispatch());
  }

  async run<Input, Finding>(job: Job<Input, Finding>, inputs: Input[]): Promise<JobResult<Finding>[]> {
    if (this.isClosed) throw unavailable('The gateway is stopping');
    if (inputs.length === 0) return [];
    const key = JSON.stringify([job.module, job.setup, job.resource, job.isConfined === true]);
    const assignment = new Assignment(job, key, inputs);
    this.assignments.add(assignment);
    this.dispatch();
    try {
      return (await assignment.results) as JobResult<Finding>[];
    } finally {
      this.assignments.delete(assignment);
    }
  }

  /** Ends every process. Batches that are under way reject. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const assignment of this.assignments) assignment.abandon(unavailable('The gateway is stopping'));
    await this.pool.close();
  }

  private dispatch(): void {
    if (this.isClosed) return;
    for (const assignment of [...this.assignments]) {
      try {
        this.staff(assignment);
      } catch (error) {
        assignment.abandon(unavailable(`A worker process cannot be started: ${messageOf(error)}`, error));
      }
    }
  }

  private staff(assignment: Assignment): void {
    const { key, job } = assignment;
    while (this.wantsTurn(assignment)) {
      const holder = this.pool.takeHolder(key);
      if (!holder) break;
      void this.occupy(holder, assignment, () => this.takeTurn(holder, assignment));
    }
    if (!this.wantsTurn(assignment) || this.preparing.has(key)) return;
    if (this.pool.countHolders(key) >= this.limits.processes / 2) return;
    // The batch is not tied to this process: a holder that comes free sooner takes its inputs.
    const worker = this.pool.takeAny(job.isConfined ? job.module : undefined);
    if (!worker) return;
    void this.occupy(worker, assignment, async () => {
      await this.prepare(worker, assignment);
      if (worker.tasks.has(key) && this.wantsTurn(assignment)) await this.takeTurn(worker, assignment);
    });
  }

  private wantsTurn(assignment: Assignment): boolean {
    if (assignment.waitingCount === 0) return false;
    if (!this.isSlow(assignment)) return assignment.turns === 0 || this.sharesOf(assignment) > 0;
    return assignment.turns === 0 && this.slowTurns < Math.max(1, Math.floor(this.limits.processes * 0.75));
  }

  private isSlow(assignment: Assignment): boolean {
    return assignment.hasKilled || (this.paces.get(assignment.key) ?? 0) > turnMs;
  }

  /** How many more processes the waiting inputs are worth. */
  private sharesOf({ key, waitingCount, turns }: Assignment): number {
    const workMs = waitingCount * (this.paces.get(key) ?? 0);
    return Math.min(Math.floor(workMs / smallestShareMs), this.limits.processesPerBatch - turns);
  }

  private async occupy(worker: Worker, assignment: Assignment, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      assignment.abandon(error);
    }
    this.pool.giveBack(worker);
    this.dispatch();
  }

  private async prepare(worker: Worker, assignment: Assignment): Promise<void> {
    const { key, job } = assignment;
    this.preparing.add(key);
    try {
      const resource =
        job.resource === undefined ? undefined : await this.options.loadResource?.(job.resource);
      const [evict] = worker.tasks.size < tasksPerProcess ? [] : worker.tasks;
      if (evict !== undefined) worker.tasks.delete(evict);
      const order = { key, module: job.module, setup: job.setup, resource, evict };
      const limitMs = Math.max(this.limits.preparationMs, job.timeLimitMs ?? 0);
      const answer = await this.ask(worker, job, order, limitMs);
      const [result] = 'death' in answer ? [{ failure: `it ${answer.death}` }] : answer.results;
      if (result && 'failure' in result)
        assignment.failWaiting(`The task cannot be prepared: ${result.failure}`);
      else worker.tasks.add(key);
    } catch (error) {
      // A resource that is gone stays gone, whereas the database comes back.
      if (!(error instanceof QuaysideError) || error.retryable) throw error;
      assignment.failWaiting(`The task cannot be prepared: ${error.message}`);
    } finally {
      this.preparing.delete(key);
    }
  }

  private async takeTurn(worker: Worker, assignment: Assignment): Promise<void> {
    const { key, job } = assignment;
    const taken = assignment.take(this.inputsForTurn(assignment));
    const slow = Number(this.isSlow(assignment));
    moveToEnd(worker.tasks, key);
    moveToEnd(this.assignments, assignment);
    assignment.turns += 1;
    this.slowTurns += slow;
    try {
      const order = { key, inputs: taken.map((index) => assignment.inputs[index]) };
      const answer = await this.ask(worker, job, order, job.timeLimitMs ?? this.limits.inputMs);
      this.paces.set(key, 'death' in answer ? Infinity : answer.elapsedMs / answer.results.length);
      assignment.record(taken, answer);
    } finally {
      assignment.turns -= 1;
      this.slowTurns -= slow;
    }
  }

  /** Aims at half a turn, since inputs that do not fit have been sent in vain. */
  private inputsForTurn(assignment: Assignment): number {
    const pace = this.paces.get(assignment.key);
    if (pace === undefined) return inputsOnFirstTurn;
    const share = assignment.waitingCount / Math.max(this.sharesOf(assignment), 1);
    return Math.max(Math.ceil(Math.min(share, turnMs / 2 / pace)), 1);
  }

  private async ask(
    worker: Worker,
    job: Job<never, unknown>,
    order: Order,
    limitMs: number,
  ): Promise<Answer> {
    const answer = await worker.ask(order, limitMs);
    if ('death' in answer) {
      this.options.log?.warn(`A task ${answer.death}`, { module: job.module, resource: job.resource });
    }
    return answer;
  }
}

function moveToEnd<Item>(items: Set<Item>, item: Item): void {
  if (items.delete(item)) items.add(item);
}
