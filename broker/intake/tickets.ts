import type { Outcome } from '../../sdk/protocol/operations.js';
import type { Verdicts } from '../interceptor/submission.js';

interface Ticket {
  answer: (outcomes?: Outcome[][]) => void;
  timer?: NodeJS.Timeout;
}

/** The parcels whose verdicts this gateway is waiting for. */
export class Tickets {
  private readonly open = new Map<number, Ticket>();
  private last = 0;

  /** `answer` is called once: with the verdicts, or with none if they are late. */
  issue(answer: Ticket['answer']): number {
    this.open.set(++this.last, { answer });
    return this.last;
  }

  /** Returns whether the verdicts were still awaited. */
  redeem({ ticket, outcomes }: Verdicts): boolean {
    const awaited = this.cancel(ticket);
    awaited?.answer(outcomes);
    return awaited !== undefined;
  }

  expire(ticket: number, afterMs: number): void {
    const awaited = this.open.get(ticket);
    if (awaited) awaited.timer = setTimeout(() => this.cancel(ticket)?.answer(), Math.max(0, afterMs));
  }

  cancel(ticket: number): Ticket | undefined {
    const awaited = this.open.get(ticket);
    clearTimeout(awaited?.timer);
    this.open.delete(ticket);
    return awaited;
  }
}
