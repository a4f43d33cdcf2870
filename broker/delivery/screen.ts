import { type Filtering, filteringOf } from '../../admin-service/registry/filters.js';
import type { Reader } from '../../admin-service/registry/view.js';
import type { Verdict } from '../../extensions/filtering/sieve.js';
import { type Batch, sequencesOf, sliceSequences } from '../../sdk/protocol/batch.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { backOffMs, coalesce } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Cursor } from './cursor.js';
import { Filtered } from './filtered.js';
import { messagesOf, Sifted } from './sifted.js';
import type { Window } from './window.js';

/** Each run that waits is a gap in the cursor, which every commit writes. */
const mostRunsWaiting = 2000;
/** Rounds grow while they are quick, so that a slow filter delivers early, and can be replaced soon. */
const round = { first: 4, most: 4096, bytes: 4 * MiB, quickMs: 500 };

export interface ScreenOptions {
  core: Core;
  readerId: number;
  cursor: Cursor;
  window: () => Window | undefined;
  /** Whether no receiver has taken anything lately. */
  isUnattended: () => boolean;
  commit: () => Promise<void>;
}

type Waiting = ReturnType<typeof messagesOf>[number] & { sifted: Sifted };

/** The work under one set of rules. It is dropped when they change, and the backlog is judged afresh. */
interface Pass {
  rules: Filtering;
  sifted: WeakMap<Batch, Sifted>;
  roundSize: number;
  failure?: { sequence: number; count: number; retryAt: number };
}

/** Applies a reader's filters to its window: settles what they refuse, and lets through only what they have passed. */
export class Screen {
  private pass: Pass | undefined;
  private readonly run = coalesce(() => this.catchUp());

  constructor(private readonly options: ScreenOptions) {}

  /** Changes whenever the rules do. Undefined while there are none. */
  get key(): string | undefined {
    return this.current()?.rules.key;
  }

  /** What may be handed out of a window's batches, up to the first message that has yet to be judged. */
  passed(batches: Batch[]): Batch[] {
    const pass = this.current();
    return pass ? this.survey(pass, batches).runs : batches;
  }

  /** Whether a message in the window has been judged, or cannot be for now. */
  hasReached(sequence: number): boolean {
    const pass = this.current();
    if (!pass) return true;
    const { runs, unjudged } = this.survey(pass, this.options.window()?.batches ?? []);
    // A full window of refused messages is about to make room.
    if (unjudged === undefined) return runs.length > 0 || (this.options.window()?.next ?? 0) > sequence;
    return unjudged > sequence || this.isStuck(pass, runs);
  }

  advance(): void {
    if (!this.current()) return;
    this.run().catch((error: unknown) => this.options.window()?.close(error));
  }

  private get reader(): Reader | undefined {
    return this.options.core.view.reader(this.options.readerId);
  }

  private current(): Pass | undefined {
    const { reader } = this;
    if (!reader) return this.pass;
    const { core, cursor } = this.options;
    const rules = filteringOf(core.view, reader);
    if (!rules) cursor.screening = null;
    if (rules?.key === this.pass?.rules.key) return this.pass;
    this.pass = rules && { rules, sifted: new WeakMap(), roundSize: round.first };
    if (rules && cursor.screening?.key !== rules.key) {
      const { key, gatesKey } = rules;
      const { through } = cursor.settled;
      const { first, last } =
        cursor.screening?.gatesKey === gatesKey ? cursor.screening : { first: through + 1, last: through };
      cursor.screening = { key, gatesKey, first, last, through, toldAt: {} };
    }
    return this.pass;
  }

  private siftedOf(pass: Pass, batch: Batch): Sifted {
    const sifted = pass.sifted.get(batch) ?? new Sifted(batch);
    pass.sifted.set(batch, sifted);
    return sifted;
  }

  /** The passed runs that are not wholly settled, and the first sequence that has yet to be judged. */
  private survey(pass: Pass, batches: Batch[]): { runs: Batch[]; unjudged?: number } {
    const { settled } = this.options.cursor;
    const runs: Batch[] = [];
    for (const batch of batches) {
      const sifted = this.siftedOf(pass, batch);
      runs.push(...sifted.runs.filter((run) => settled.missing(sequencesOf(run)).length > 0));
      const [open] = sifted.open(settled);
      if (open) return { runs, unjudged: open[0] };
    }
    return { runs };
  }

  private isStuck({ failure }: Pass, runs: Batch[]): boolean {
    return (
      runs.length >= mostRunsWaiting || (!!failure && !this.options.cursor.settled.has(failure.sequence))
    );
  }

  private async catchUp(): Promise<void> {
    const { core, window: currentWindow, isUnattended, commit } = this.options;
    for (let hasMoved = true; hasMoved;) {
      const [pass, window] = [this.current(), currentWindow()];
      if (!pass || !window || !core.presence.isFresh) return;
      hasMoved = await this.judgeNext(pass, window);
      if (pass !== this.current() || window.isClosed) continue;
      const { runs, unjudged } = this.survey(pass, window.batches);
      const isBlocked = unjudged === undefined && (window.isFull || window.hasGap) && window.isCrowded;
      if (this.note((unjudged ?? window.next) - 1, isBlocked || this.isStuck(pass, runs)) || hasMoved) {
        await commit();
      } else if (unjudged === undefined && window.isFull && !isBlocked && isUnattended()) {
        // One wanted message must not make the unwanted ones behind it pile up.
        await window.shelve();
      } else return;
      hasMoved = true;
    }
  }

  /** Returns whether that is news. */
  private note(through: number, isHalted: boolean): boolean {
    const { screening, settled } = this.options.cursor;
    const haltedAt = isHalted ? settled.through : undefined;
    if (!screening || (through <= screening.through && haltedAt === screening.haltedAt)) return false;
    screening.through = Math.max(screening.through, through);
    screening.last = Math.max(screening.last, through);
    screening.haltedAt = haltedAt;
    return true;
  }

  /** Returns false if there was nothing to judge. */
  private async judgeNext(pass: Pass, window: Window): Promise<boolean> {
    const { core } = this.options;
    const waiting = this.nextRound(pass, window);
    if (waiting.length === 0) return false;
    const startedAt = performance.now();
    const verdicts = await pass.rules.sieve
      .sift(core.workshop, core.view.channel(window.reader.channelId).name, waiting)
      .catch((error: unknown) => [{ failure: messageOf(error) }]);
    const isQuick = performance.now() - startedAt < round.quickMs;
    pass.roundSize = isQuick ? Math.min(4 * pass.roundSize, round.most) : Math.ceil(pass.roundSize / 4);
    const { reader } = this;
    if (reader && pass === this.current() && core.presence.isFresh && !window.isClosed)
      this.apply(pass, reader, waiting, verdicts);
    return true;
  }

  private nextRound(pass: Pass, { batches }: Window): Waiting[] {
    const { settled } = this.options.cursor;
    if (pass.failure && settled.has(pass.failure.sequence)) pass.failure = undefined;
    if (performance.now() < (pass.failure?.retryAt ?? 0)) return [];
    if (this.survey(pass, batches).runs.length >= mostRunsWaiting) return [];
    const waiting: Waiting[] = [];
    let bytes = 0;
    for (const sifted of batches.map((batch) => this.siftedOf(pass, batch))) {
      for (const range of sifted.open(settled)) {
        for (const message of messagesOf(sliceSequences(sifted.batch, range))) {
          waiting.push({ ...message, sifted });
          bytes += message.body.length;
          if (waiting.length >= (pass.failure ? 1 : pass.roundSize) || bytes >= round.bytes) return waiting;
        }
      }
    }
    return waiting;
  }

  /** A message that could not be judged is neither dropped nor handed out: it waits, and so do those behind it. */
  private apply(pass: Pass, reader: Reader, waiting: Waiting[], verdicts: Verdict[]): void {
    const { core, cursor } = this.options;
    const filtered = new Filtered(core.view, reader, cursor);
    const judged = new Map<Sifted, Parameters<Sifted['add']>[0]>(waiting.map(({ sifted }) => [sifted, []]));
    const failures = pass.failure?.count ?? 0;
    pass.failure = undefined;
    for (const [place, verdict] of verdicts.entries()) {
      const { batch, index, sifted } = waiting[place] as Waiting;
      const sequence = batch.sequence + index;
      if (cursor.settled.has(sequence)) continue;
      if ('failure' in verdict) {
        const count = failures + 1;
        pass.failure = { sequence, count, retryAt: performance.now() + backOffMs(count, 1000, 300_000) };
        filtered.holdUp(batch, index, verdict.failure);
        break;
      }
      if ('refusedBy' in verdict) filtered.refuse(batch, index, verdict);
      judged
        .get(sifted)
        ?.push({ sequence, shown: 'refusedBy' in verdict ? undefined : (verdict.cut ?? 'whole') });
    }
    for (const [sifted, messages] of judged) sifted.add(messages);
    filtered.settle();
  }
}
