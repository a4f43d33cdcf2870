import type { Connection } from './connection.js';
import type { Reading, SocketOperations } from './protocol/operations.js';
import { RangeSet } from './protocol/ranges.js';
import { coalesce, ignore } from './protocol/waiting.js';

type Verdict = 'acknowledge' | 'fail' | 'resume' | 'reject';

/** Tells the gateway what became of one subscription's messages. Verdicts go by sequence, so they outlast a reconnect. */
export class Verdicts {
  private done: [first: number, last: number][] = [];
  private isScheduled = false;
  /** Resolves once everything acknowledged so far is stored. */
  readonly flush = coalesce(() => this.sendAcknowledgements());

  constructor(
    private readonly connection: Connection,
    readonly reading: Reading,
  ) {}

  acknowledge(sequence: number): void {
    const last = this.done[this.done.length - 1];
    if (last?.[1] === sequence - 1) last[1] = sequence;
    else this.done.push([sequence, sequence]);
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      // A final error here also ends the receiver, whose next pull meets it.
      this.flush().catch(ignore);
    });
  }

  /** Repeats the call until the gateway has it, the connection ends for good, or the signal aborts. */
  async tell<Name extends Verdict>(
    verdict: Name,
    input: Omit<SocketOperations[Name]['input'], keyof Reading>,
    signal?: AbortSignal,
  ): Promise<SocketOperations[Name]['output']> {
    const whole = { ...this.reading, ...input } as SocketOperations[Name]['input'];
    return (await this.connection.call(verdict, whole, signal)).value;
  }

  private async sendAcknowledgements(): Promise<void> {
    const ranges = new RangeSet(this.done).toJSON();
    this.done = [];
    if (ranges.length > 0) await this.tell('acknowledge', { ranges });
  }
}
