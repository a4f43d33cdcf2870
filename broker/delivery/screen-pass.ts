import type { Filtering } from '../../admin-service/registry/filters.js';
import type { Verdict } from '../../extensions/filtering/sieve.js';
import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { RangeSet } from '../../sdk/protocol/ranges.js';
import { backOffMs } from '../../sdk/protocol/waiting.js';
import type { Filtered } from './filtered.js';
import { type Judged, messagesOf, Sifted } from './sifted.js';

/** Each run that waits is a gap in the cursor, which every commit writes. */
const mostRunsWaiting = 2000;
/** Rounds grow while they are quick, so that a slow filter delivers early, and can be replaced soon. */
const round = { first: 4, most: 4096, bytes: 4 * MiB, quickMs: 500 };

type Waiting = ReturnType<typeof messagesOf>[number] & { sifted: Sifted };

export interface Survey {
  /** What has passed and is not wholly settled, up to the first message that has yet to be judged. */
  runs: Batch[];
  /** That message's sequence. */
  unjudged?: number;
  /** Whether judging must wait for the reader, or for a message that could not be judged. */
  isStuck: boolean;
}

/** What one set of rules has made of a reader's backlog. It is dropped when they change. */
export class Pass {
  private readonly sifted = new WeakMap<Batch, Sifted>();
  private roundSize = round.first;
  private failure: { sequence: number; count: number; retryAt: number } | undefined;

  constructor(
    readonly rules: Filtering,
    private readonly settled: RangeSet,
  ) {}

  survey(batches: Batch[]): Survey {
    const { settled } = this;
    if (this.failure && settled.has(this.failure.sequence)) this.failure = undefined;
    const runs: Batch[] = [];
    let unjudged: number | undefined;
    for (const batch of batches) {
      const sifted = this.siftedOf(batch);
      runs.push(...sifted.runs.filter((run) => settled.missing(sequencesOf(run)).length > 0));
      unjudged = sifted.open(settled)[0]?.[0];
      if (unjudged !== undefined) break;
    }
    return { runs, unjudged, isStuck: runs.length >= mostRunsWaiting || this.failure !== undefined };
  }

  /** The messages to judge next, if any may be now. */
  nextRound(batches: Batch[]): Waiting[] {
    if (this.survey(batches).runs.length >= mostRunsWaiting) return [];
    if (performance.now() < (this.failure?.retryAt ?? 0)) return [];
    const size = this.failure ? 1 : this.roundSize;
    const waiting: Waiting[] = [];
    let bytes = 0;
    for (const batch of batches) {
      const sifted = this.siftedOf(batch);
      for (const range of sifted.open(this.settled)) {
        for (const message of messagesOf(sliceSequences(batch, range))) {
          waiting.push({ ...message, sifted });
          bytes += message.body.length;
          if (waiting.length >= size || bytes >= round.bytes) return waiting;
        }
      }
    }
    return waiting;
  }

  /** A message on which the filter failed is neither dropped nor handed out: it waits, and so do those behind it. */
  endRound(waiting: Waiting[], verdicts: Verdict[], elapsedMs: number, filtered: Filtered): void {
    const isQuick = elapsedMs < round.quickMs;
    this.roundSize = isQuick ? Math.min(4 * this.roundSize, round.most) : Math.ceil(this.roundSize / 4);
    const count = 1 + (this.failure?.count ?? 0);
    this.failure = undefined;
    const judged = new Map<Sifted, Judged[]>(waiting.map(({ sifted }) => [sifted, []]));
    for (const [place, verdict] of verdicts.entries()) {
      const { batch, index, sifted } = waiting[place] as Waiting;
      const sequence = batch.sequence + index;
      if (this.settled.has(sequence)) continue;
      if ('failure' in verdict) {
        this.failure = { sequence, count, retryAt: performance.now() + backOffMs(count, 1000, 300_000) };
        filtered.holdUp(batch, index, verdict.failure);
        break;
      }
      if ('refusedBy' in verdict) filtered.refuse(batch, index, verdict);
      const shown = 'refusedBy' in verdict ? undefined : (verdict.cut ?? 'whole');
      judged.get(sifted)?.push({ sequence, shown });
    }
    for (const [sifted, messages] of judged) sifted.add(messages);
    filtered.settle();
  }

  private siftedOf(batch: Batch): Sifted {
    const sifted = this.sifted.get(batch) ?? new Sifted(batch);
    this.sifted.set(batch, sifted);
    return sifted;
  }
}
