import type { Context, Message } from '../contract.js';
import { later } from '../vertical/settings.js';
import { type Match, raise, stateKey } from './rules.js';
import type { Settings } from './settings.js';

/** A rule with a higher count lumps together what comes within one such part of its window. */
const mostEntries = 100;

interface Stored {
  /** Oldest first. */
  entries: [time: number, count: number][];
  raisedAt?: number;
}

/** The sliding window of a rule that counts, for one key. It keeps no more than it takes to meet the rule. */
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
    const { entries = [], raisedAt } = (context.state.get(this.key) ?? {}) as Partial<Stored>;
    this.stored = { entries: entries.filter(([time]) => this.isRecent(time)), raisedAt };
  }

  /** How many more it takes to meet the rule. */
  get lacking(): number {
    return Math.max(0, this.threshold - this.total);
  }

  count(): void {
    const { entries } = this.stored;
    const { now } = this.context;
    const partMs = this.threshold > mostEntries ? (this.seconds * 1000) / mostEntries : 1;
    const [time = -Infinity, count = 0] = entries.at(-1) ?? [];
    if (Math.floor(time / partMs) >= Math.floor(now / partMs))
      entries.splice(-1, 1, [Math.max(time, now), count + 1]);
    else entries.push([now, 1]);
    while (entries[0] && this.total - entries[0][1] >= this.threshold) entries.shift();
    this.save();
  }

  /** At most once in a window's length, so that a flood of messages does not become one of events. */
  raise(message: Message): void {
    if (!this.match.rule.raise || this.isRecent(this.stored.raisedAt)) return;
    raise(this.match, message, this.context);
    this.stored.raisedAt = this.context.now;
    this.save();
  }

  private get total(): number {
    return this.stored.entries.reduce((sum, [, count]) => sum + count, 0);
  }

  private isRecent(time = -Infinity): boolean {
    return later(time, this.seconds) > this.context.now;
  }

  private save(): void {
    this.context.state.set(this.key, this.stored, { wakeAt: later(this.context.now, this.seconds) });
  }
}
