import { randomToken } from '../../platform/tokens.js';

/** What a receipt says: one message, as lent by one call. */
export interface Claim {
  sequence: number;
  token: string;
}

interface Loan {
  /** Absent while the message only rests before its next attempt. */
  token?: string;
  until: number;
  /** It was behind a message that is being retried, so it is handed out again after that one. */
  isRecalled?: boolean;
}

/** The messages that HTTP receivers have, each for a limited time. */
export class Loans {
  private readonly loans = new Map<number, Loan>();

  get isEmpty(): boolean {
    for (const [sequence, { until }] of this.loans) if (until <= Date.now()) this.loans.delete(sequence);
    return this.loans.size === 0;
  }

  /** When the next loan ends, for a receiver that waits. */
  get nextEnd(): number {
    let earliest = Infinity;
    for (const { until } of this.loans.values()) if (until > Date.now()) earliest = Math.min(earliest, until);
    return earliest;
  }

  /** How long the longest loan has still to run. */
  get remainingMs(): number {
    let latest = 0;
    for (const { token, until } of this.loans.values()) if (token) latest = Math.max(latest, until);
    return Math.max(0, latest - Date.now());
  }

  isLent(sequence: number): boolean {
    return this.current(sequence)?.token !== undefined;
  }

  /** Whether neither this message nor any behind it may be handed out now. */
  blocks(sequence: number): boolean {
    const loan = this.current(sequence);
    return loan !== undefined && !loan.isRecalled;
  }

  honours({ sequence, token }: Claim): boolean {
    return this.current(sequence)?.token === token;
  }

  /** A recalled message keeps its token, so that the receipt which its receiver already has stays good. */
  lend(sequences: number[], until: number): string[] {
    const fresh = randomToken(6);
    return sequences.map((sequence) => {
      const token = this.current(sequence)?.token ?? fresh;
      this.loans.set(sequence, { token, until });
      return token;
    });
  }

  extend({ sequence, token }: Claim, until: number): void {
    this.loans.set(sequence, { token, until });
  }

  rest(sequence: number, until: number): void {
    this.recall(sequence + 1);
    this.loans.set(sequence, { until });
  }

  /** Lets what is lent from a sequence on be handed out again. */
  recall(from: number): void {
    for (const [sequence, loan] of this.loans) if (sequence >= from && loan.token) loan.isRecalled = true;
  }

  end(sequence: number): void {
    this.loans.delete(sequence);
  }

  private current(sequence: number): Loan | undefined {
    const loan = this.loans.get(sequence);
    return loan && loan.until > Date.now() ? loan : undefined;
  }
}
