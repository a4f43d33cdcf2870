import type { Job, JobResult } from '../task.js';
import type { Answer } from './worker.js';

const deathsInARowLimit = 3;
const mostInputsPerTurn = 1024;

/** One batch of inputs for a job: which still wait, and the results of the rest. */
export class Assignment {
  readonly results: Promise<JobResult<unknown>[]>;
  /** How many processes are performing its inputs. */
  turns = 0;
  private waiting: number[];
  private readonly known: JobResult<unknown>[];
  private missing: number;
  /** Inputs that were together in a process that died. Each is tried alone, to find the one at fault. */
  private readonly suspects = new Set<number>();
  private deathsInARow = 0;
  private resolve!: (results: JobResult<unknown>[]) => void;
  private reject!: (error: unknown) => void;

  /** Jobs with the same `key` share a prepared task. */
  constructor(
    readonly job: Job<never, unknown>,
    readonly key: string,
    readonly inputs: unknown[],
  ) {
    this.waiting = inputs.map((_, index) => index);
    this.known = new Array<JobResult<unknown>>(inputs.length);
    this.missing = inputs.length;
    this.results = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  get waitingCount(): number {
    return this.waiting.length;
  }

  get hasKilled(): boolean {
    return this.deathsInARow > 0 || this.suspects.size > 0;
  }

  /** The indexes of the inputs for one turn. */
  take(count: number): number[] {
    return this.waiting.splice(0, this.hasKilled ? 1 : Math.min(count, mostInputsPerTurn));
  }

  record(taken: number[], answer: Answer): void {
    if ('death' in answer) {
      this.recordDeath(taken, `The task ${answer.death}`);
      return;
    }
    this.deathsInARow = 0;
    this.waiting.unshift(...taken.slice(answer.results.length));
    for (const [place, index] of taken.entries()) {
      const result = answer.results[place];
      if (result) this.settle(index, result);
    }
  }

  failWaiting(failure: string, isConcerned: (index: number) => boolean = () => true): void {
    const failed = this.waiting.filter(isConcerned);
    this.waiting = this.waiting.filter((index) => !isConcerned(index));
    for (const index of failed) this.settle(index, { failure });
  }

  abandon(error: unknown): void {
    this.waiting = [];
    this.reject(error);
  }

  private recordDeath(taken: number[], failure: string): void {
    if (taken.length > 1) {
      for (const index of taken) this.suspects.add(index);
      this.waiting.unshift(...taken);
      return;
    }
    for (const index of taken) this.settle(index, { failure });
    this.deathsInARow += 1;
    if (this.job.authorOf) {
      const author = this.authorOf(taken[0] ?? 0);
      this.failWaiting(failure, (index) => this.authorOf(index) === author);
    } else if (this.deathsInARow >= deathsInARowLimit) {
      this.failWaiting(`Not tried, since ${deathsInARowLimit} inputs in a row failed before it. ${failure}`);
    }
  }

  private authorOf(index: number): string | undefined {
    return this.job.authorOf?.(this.inputs[index] as never);
  }

  private settle(index: number, result: JobResult<unknown>): void {
    this.known[index] = result;
    this.suspects.delete(index);
    this.missing -= 1;
    if (this.missing === 0) this.resolve(this.known);
  }
}
