import type { Outcome } from '../../sdk/protocol/operations.js';
import type { Verdicts } from '../interceptor/submission.js';

/** The parcels whose verdicts this gateway is waiting for. */
export class Tickets {
  private readonly open = new Map<number, (outcomes: Outcome[][]) => void>();
  private last = 0;

  issue(): { ticket: number; verdicts: Promise<Outcome[][]> } {
    const ticket = ++this.last;
    return { ticket, verdicts: new Promise((resolve) => this.open.set(ticket, resolve)) };
  }

  /** Returns whether the verdicts were still awaited. */
  redeem({ ticket, outcomes }: Verdicts): boolean {
    this.open.get(ticket)?.(outcomes);
    return this.open.delete(ticket);
  }

  cancel(ticket: number): void {
    this.open.delete(ticket);
  }
}
