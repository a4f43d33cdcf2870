import { messageOf } from '../sdk/protocol/errors.js';
import { within } from '../sdk/protocol/waiting.js';
import type { Log } from './log.js';

/** Steps that undo a start, last first. One that fails or hangs on a dead server does not keep the rest from running. */
export class Teardown {
  private readonly steps: { step: () => unknown; limitMs: number }[] = [];
  private running: Promise<void> | undefined;

  constructor(private readonly log: Log) {}

  add(step: () => unknown, limitMs = 2000): void {
    this.steps.unshift({ step, limitMs });
  }

  run(): Promise<void> {
    return (this.running ??= this.runSteps());
  }

  private async runSteps(): Promise<void> {
    for (const { step, limitMs } of this.steps) {
      try {
        await within(limitMs, Promise.resolve(step()), () =>
          this.log.warn('A part of the gateway did not stop in time'),
        );
      } catch (error) {
        this.log.warn('A part of the gateway failed to stop', { cause: messageOf(error) });
      }
    }
  }
}
