import { filteringOf } from '../../admin-service/registry/filters.js';
import type { Reader } from '../../admin-service/registry/view.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { coalesce } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import type { Cursor } from './cursor.js';
import { Filtered } from './filtered.js';
import { Pass } from './screen-pass.js';
import { screeningUnder } from './screening.js';
import type { Window } from './window.js';

export interface ScreenOptions {
  core: Core;
  readerId: number;
  cursor: Cursor;
  window: () => Window | undefined;
  /** Whether no receiver has taken anything lately. */
  isUnattended: () => boolean;
  commit: () => Promise<void>;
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

  /** What may be handed out of a window's batches. */
  passed(batches: Batch[]): Batch[] {
    return this.current()?.survey(batches).runs ?? batches;
  }

  /** Whether the window has been judged up to a sequence, or as far as it can be for now. */
  hasReached({ batches, next }: Window, sequence: number): boolean {
    const survey = this.current()?.survey(batches);
    if (!survey) return true;
    // A window that is full of refused messages is about to make room.
    if (survey.unjudged === undefined) return survey.runs.length > 0 || next > sequence;
    return survey.unjudged > sequence || survey.isStuck;
  }

  advance(): void {
    if (!this.current()) return;
    this.run().catch((error: unknown) => this.options.window()?.close(error));
  }

  private get reader(): Reader | undefined {
    return this.options.core.view.reader(this.options.readerId);
  }

  /** Starts afresh if the rules have changed, which is what puts them in force for the backlog. */
  private current(): Pass | undefined {
    const { reader } = this;
    if (!reader) return this.pass;
    const { core, cursor } = this.options;
    const rules = filteringOf(core.view, reader);
    cursor.screening = rules ? screeningUnder(rules, cursor.screening, cursor.settled.through) : null;
    if (rules?.key !== this.pass?.rules.key) this.pass = rules && new Pass(rules, cursor.settled);
    return this.pass;
  }

  private async catchUp(): Promise<void> {
    for (;;) {
      const pass = this.current();
      const window = this.options.window();
      if (!pass || !window || !this.isValid(pass, window) || !(await this.step(pass, window))) return;
    }
  }

  private isValid(pass: Pass, window: Window): boolean {
    return pass === this.current() && !window.isClosed && this.options.core.presence.isFresh;
  }

  /** Returns false if there was nothing to do. */
  private async step(pass: Pass, window: Window): Promise<boolean> {
    const hasJudged = await this.judgeRound(pass, window);
    if (!this.isValid(pass, window)) return true;
    const { unjudged, isStuck } = pass.survey(window.batches);
    const isThrough = unjudged === undefined;
    const isBlocked = isThrough && (window.isFull || window.hasGap) && window.isCrowded;
    if (this.note((unjudged ?? window.next) - 1, isStuck || isBlocked) || hasJudged) {
      await this.options.commit();
      return true;
    }
    // One wanted message must not make the unwanted ones behind it pile up.
    return isThrough && window.isFull && !isBlocked && this.options.isUnattended() && window.shelve();
  }

  private async judgeRound(pass: Pass, window: Window): Promise<boolean> {
    const { core, cursor } = this.options;
    const waiting = pass.nextRound(window.batches);
    if (waiting.length === 0) return false;
    const startedAt = performance.now();
    const verdicts = await pass.rules.sieve
      .sift(core.workshop, core.view.channel(window.reader.channelId).name, waiting)
      .catch((error: unknown) => [{ failure: messageOf(error) }]);
    const { reader } = this;
    if (reader && this.isValid(pass, window))
      pass.endRound(
        waiting,
        verdicts,
        performance.now() - startedAt,
        new Filtered(core.view, reader, cursor),
      );
    return true;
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
}
