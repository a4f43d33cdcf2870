import type { Candidate } from '../../extensions/filtering/sieve.js';
import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { type Range, RangeSet } from '../../sdk/protocol/ranges.js';

export interface Judged {
  sequence: number;
  /** What the reader gets of it: all, this in its place, or nothing. */
  shown: 'whole' | Batch | undefined;
}

/** What a reader's filters have made of one batch so far. */
export class Sifted {
  /** The runs of messages that have passed, as the reader gets them. */
  readonly runs: Batch[] = [];
  private through: number;

  constructor(private readonly batch: Batch) {
    this.through = batch.sequence - 1;
  }

  /** The messages that have yet to be judged. */
  open(settled: RangeSet): Range[] {
    return settled.missing([this.through + 1, sequencesOf(this.batch)[1]]);
  }

  /** Takes the next messages that were judged. */
  add(judged: Judged[]): void {
    const whole = new RangeSet();
    const cuts: Batch[][] = [];
    for (const { sequence, shown } of judged) {
      const run = cuts.at(-1);
      if (shown === 'whole') whole.add([sequence, sequence]);
      else if (shown && run?.at(-1)?.sequence === sequence - 1) run.push(shown);
      else if (shown) cuts.push([shown]);
      this.through = sequence;
    }
    const runs = [...whole.toJSON().map((range) => sliceSequences(this.batch, range)), ...cuts.map(joined)];
    this.runs.push(...runs.sort((one, other) => one.sequence - other.sequence));
  }
}

function joined(cuts: Batch[]): Batch {
  return {
    ...(cuts[0] as Batch),
    headers: cuts.flatMap(({ headers }) => headers),
    sizes: cuts.flatMap(({ sizes }) => sizes),
    bodies: Buffer.concat(cuts.map(({ bodies }) => bodies)),
  };
}

export function messagesOf(batch: Batch): (Candidate & { batch: Batch })[] {
  let offset = 0;
  return batch.sizes.map((size, index) => ({
    batch,
    index,
    body: batch.bodies.subarray(offset, (offset += size)),
  }));
}
