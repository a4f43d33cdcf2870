import { setTimeout as delay } from 'node:timers/promises';
import type { Fault } from './faults.js';
import type { Random } from './random.js';
import { now, type Recorder } from './recorder.js';

/** A fault on its own outlasts the 10 s in which the rest of the system should have taken over. */
const aloneMs = 12_000;
const longestMs = 8000;
const staggerMs = 400;

export interface PlannedFault {
  fault: Fault;
  afterMs: number;
  forMs: number;
}

export interface ScheduleOptions {
  faults: number;
  overlap: number;
  /** Seconds until each fault is repaired. */
  lasting?: number;
}

/**
 * Deals faults into rounds, within which they overlap. The kinds are dealt like a deck of cards, and one whose
 * targets are all taken waits for the next round. The plan depends only on the seed and the options.
 */
export function planRounds(
  random: Random,
  choices: Fault[],
  { faults, overlap, lasting }: ScheduleOptions,
): PlannedFault[][] {
  const kinds = [...new Set(choices.map(({ name }) => name))];
  const deck: string[] = [];
  const deal = (free: Fault[]): Fault => {
    for (;;) {
      const [fault] = deck.flatMap((kind) => free.filter(({ name }) => name === kind));
      if (fault) {
        deck.splice(deck.indexOf(fault.name), 1);
        return fault;
      }
      deck.push(...random.shuffled(kinds));
    }
  };
  const duration = (): number => {
    if (lasting !== undefined) return lasting * 1000;
    return overlap === 1 ? aloneMs : random.between(200, longestMs);
  };

  const rounds: PlannedFault[][] = [];
  for (let left = faults; left > 0;) {
    const round: PlannedFault[] = [];
    let free = random.shuffled(choices);
    for (; left > 0 && round.length < overlap && free.length > 0; left--) {
      const fault = deal(free);
      free = free.filter(({ target }) => target !== fault.target);
      round.push({ fault, afterMs: random.between(0, overlap * staggerMs), forMs: duration() });
    }
    rounds.push(round);
  }
  return rounds;
}

export async function inflict({ fault, afterMs, forMs }: PlannedFault, recorder: Recorder): Promise<void> {
  await delay(afterMs);
  const startedAt = now();
  await fault.inject();
  if (fault.repair) {
    await delay(forMs);
    await fault.repair();
  }
  recorder.record({ kind: 'fault', name: fault.name, target: fault.target, startedAt, at: now() });
}
