import { messageOf } from '../sdk/protocol/errors.js';
import { Bell } from '../sdk/protocol/waiting.js';
import type { Log } from './log.js';

/** Background work that runs at once, then at an interval and whenever it is woken. A failed run is tried again. */
export class Routine {
  private readonly bell = new Bell();
  private readonly stopping = new AbortController();
  private readonly finished: Promise<void>;
  private woken = false;
  private failing = false;

  constructor(
    private readonly name: string,
    private readonly intervalMs: number,
    private readonly log: Log,
    private readonly task: (signal: AbortSignal) => Promise<unknown>,
  ) {
    this.finished = this.repeat();
  }

  wake(): void {
    this.woken = true;
    this.bell.ring();
  }

  /** Resolves once the run under way has ended. */
  stop(): Promise<void> {
    this.stopping.abort();
    return this.finished;
  }

  private async repeat(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      await this.runOnce(signal);
      if (!this.woken) await this.bell.next(this.intervalMs, signal);
    }
  }

  /** Logs only when it starts or stops failing, so that an outage does not flood the log. */
  private async runOnce(signal: AbortSignal): Promise<void> {
    this.woken = false;
    try {
      await this.task(signal);
      if (this.failing) this.log.info(`${this.name} works again`);
      this.failing = false;
    } catch (error) {
      if (!this.failing && !signal.aborted) this.log.warn(`${this.name} fails`, { cause: messageOf(error) });
      this.failing = true;
    }
  }
}
