import type { Sql } from '../../platform/database.js';
import type { Host } from '../built-in.js';
import type { Reader } from './journal-port.js';
import type { Published, Run } from './runs.js';

/** Who could read some runs when they were published. */
export class Audience {
  private readonly byChannel = new Map<number, Reader[]>();

  private constructor(readonly readers: Reader[]) {
    for (const reader of readers) {
      const others = this.byChannel.get(reader.channelId);
      if (others) others.push(reader);
      else this.byChannel.set(reader.channelId, [reader]);
    }
  }

  static async load({ journal }: Host, sql: Sql, runs: Run[]): Promise<Audience> {
    const ranges = new Map<number, { channelId: number; first: number; last: number }>();
    for (const { channelId, sequence, count } of runs) {
      if (sequence === null) continue;
      const { first = sequence, last = 0 } = ranges.get(channelId) ?? {};
      ranges.set(channelId, {
        channelId,
        first: Math.min(first, sequence),
        last: Math.max(last, sequence + count - 1),
      });
    }
    return new Audience(await journal.readersOf(sql, [...ranges.values()]));
  }

  /** Rights change only between runs, so all of a run's messages have the same recipients. */
  recipientsOf({ channelId, senderId, sequence }: Published<Run>): number[] {
    return (this.byChannel.get(channelId) ?? [])
      .filter(
        ({ memberId, sequences: [first, last] }) =>
          memberId !== senderId && first <= sequence && sequence <= last,
      )
      .map(({ memberId }) => memberId);
  }
}
