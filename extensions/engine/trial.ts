import type { Directory } from '../contract.js';
import type { Performer } from '../task.js';
import { Findings } from './findings.js';
import { Ledger, type Slot, type Stored } from './ledger.js';

export interface Surroundings {
  directory: Directory;
  performer: Performer;
  /** Leaves out the slots that have no value. */
  loadState(slots: Slot[]): Promise<Stored[]>;
}

/**
 * Takes some messages through their steps, which cannot wait, in passes. A pass notes the state and the heavy
 * work that it lacks; those are fetched in one go, and the pass is made again. Only the last one counts.
 */
export class Trial {
  readonly ledger = new Ledger();
  readonly findings = new Findings();
  /** How long the passes and the heavy work have taken. */
  spentMs = 0;

  constructor(
    readonly surroundings: Surroundings,
    readonly now = Date.now(),
  ) {}

  pass<Result>(run: () => Result): Result {
    const start = performance.now();
    this.ledger.beginPass();
    this.findings.beginPass();
    const result = run();
    this.spentMs += performance.now() - start;
    return result;
  }

  /** Whether the last pass had all that it needed. If not, this fetches it for the next. */
  async lacksNothing(): Promise<boolean> {
    const { guessed } = this.ledger;
    if (guessed.length > 0 && !this.ledger.learn(guessed, await this.surroundings.loadState(guessed)))
      return false;
    if (!this.findings.isWanting) return true;
    const start = performance.now();
    await this.findings.perform(this.surroundings.performer);
    this.spentMs += performance.now() - start;
    return false;
  }

  async settle<Result>(run: () => Result): Promise<Result> {
    for (;;) {
      const result = this.pass(run);
      if (await this.lacksNothing()) return result;
    }
  }
}
