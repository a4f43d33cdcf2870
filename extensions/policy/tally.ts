import type { Context, Message } from '../contract.js';
import { later } from '../vertical/settings.js';
import { type Match, raise, stateKey } from './rules.js';
import type { Settings } from './settings.js';

interface Stored {
  times: number[];
  raisedAt?: number;
}

/** The sliding window of a rule that counts, for one key. It keeps no more times than it takes to meet the rule. */
export class Tally {
  private readonly key: string;
  private readonly threshold: number;
  private readonly seconds: number;
  private readonly stored: Stored;

  constructor(
    private readonly match: Match,
    private readonly context: Context<Settings>,
  ) {
    const { messages, rejections, withinSeconds = 0 } = match.rule;
    this.key = stateKey(match);
    this.threshold = messages ?? rejections ?? 1;
    this.seconds = withinSeconds;
    const { times = [], raisedAt } = (context.state.get(this.key) ?? {}) as Partial<Stored>;
    this.stored = { times: times.filter((time) => this.isRecent(time)), raisedAt };
  }

  /** How many more it takes to meet the rule. */
  get lacking(): number {
    return Math.max(0, this.threshold - this.stored.times.length);
  }

  count(): void {
    this.stored.times = [...this.stored.times, this.context.now].slice(-this.threshold);
    this.save();
  }

  /** At most once in a window's length, so that a flood of messages does not become one of events. */
  raise(message: Message): void {
    if (!this.match.rule.raise || this.isRecent(this.stored.raisedAt)) return;
    raise(this.match, message, this.context);
    this.stored.raisedAt = this.context.now;
    this.save();
  }

  private isRecent(time = -Infinity): boolean {
    return later(time, this.seconds) > this.context.now;
  }

  private save(): void {
    this.context.state.set(this.key, this.stored, { wakeAt: later(this.context.now, this.seconds) });
  }
}
