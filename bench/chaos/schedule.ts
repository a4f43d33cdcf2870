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

/**
 * Deals faults into rounds, within which they overlap. The kinds are dealt like a deck of cards, so each comes
 * once before any comes again. The plan depends only on the seed and these numbers.
 */
export function planRounds(
  random: Random,
  faults: Fault[],
  count: number,
  overlap: number,
): PlannedFault[][] {
  const kinds = [...new Set(faults.map(({ name }) => name))];
  const deck: string[] = [];
  const rounds: PlannedFault[][] = [];
  let round: PlannedFault[] = [];
  for (let dealt = 0; dealt < count;) {
    if (deck.length === 0) deck.push(...random.shuffled(kinds));
    const taken = new Set(round.map(({ fault }) => fault.target));
    const free = random.shuffled(faults).filter(({ target }) => !taken.has(target));
    const fault = deck.flatMap((kind) => free.filter(({ name }) => name === kind))[0];
    if (!fault || round.length === overlap) {
      round = [];
      continue;
    }
    if (round.length === 0) rounds.push(round);
    deck.splice(deck.indexOf(fault.name), 1);
    const forMs = overlap === 1 ? aloneMs : random.between(200, longestMs);
    round.push({ fault, afterMs: random.between(0, overlap * staggerMs), forMs });
    dealt++;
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
