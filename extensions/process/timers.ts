import type { ProcessNotices } from '../../sdk/protocol/api/process.js';
import type { Context } from '../contract.js';
import { later } from '../vertical/settings.js';
import {
  describeCase,
  describeWait,
  dueAt,
  keysOf,
  openPrefix,
  type Progress,
  readingsOf,
  waitsFor,
} from './case.js';
import { definitionOf, type Settings } from './settings.js';

/** Stores a case, to be woken at its next deadline or when it is abandoned; or ends it if nothing can follow. */
export function save(progress: Progress, context: Context<Settings>): void {
  if (progress.waits.length === 0) {
    end(progress, 'completed', context);
    return;
  }
  const definition = definitionOf(context.settings);
  const deadlines = progress.waits.filter((wait) => !wait.isReported).map((wait) => dueAt(wait, definition));
  const wakeAt = Math.min(later(progress.changedAt, definition.abandonAfterSeconds), ...deadlines);
  context.state.set(keysOf(progress.correlationId).open, progress, { wakeAt });
}

/** Tells the owner of each step that is overdue, once. */
export function reportOverdue({ correlationId, waits }: Progress, context: Context<Settings>): void {
  const { channel, now, owner, settings } = context;
  const definition = definitionOf(settings);
  for (const wait of waits) {
    if (wait.isReported || dueAt(wait, definition) > now) continue;
    wait.isReported = true;
    context.notify(owner, 'overdue', {
      channel,
      correlationId,
      awaited: describeWait(wait, definition, channel),
    } satisfies ProcessNotices['quayside.process.overdue']);
  }
}

export function wake(key: string, context: Context<Settings> & { isDisabled: boolean }): void {
  if (context.isDisabled || !key.startsWith(openPrefix)) context.state.delete(key);
  else review(context.state.get(key) as Progress, context);
}

function review(progress: Progress, context: Context<Settings>): void {
  const definition = definitionOf(context.settings);
  progress.waits = waitsFor(readingsOf(progress, definition), progress.waits, progress.changedAt);
  reportOverdue(progress, context);
  if (context.now < later(progress.changedAt, definition.abandonAfterSeconds)) save(progress, context);
  else giveUp(progress, context);
}

function giveUp(progress: Progress, context: Context<Settings>): void {
  const { channel, owner, settings } = context;
  const { correlationId, mayEnd, waitingFor } = describeCase(progress, definitionOf(settings), channel);
  end(progress, mayEnd ? 'completed' : 'abandoned', context);
  if (mayEnd) return;
  context.notify(owner, 'abandoned', {
    channel,
    correlationId,
    waitingFor,
  } satisfies ProcessNotices['quayside.process.abandoned']);
}

function end(
  progress: Progress,
  status: Progress['status'],
  { now, settings, state }: Context<Settings>,
): void {
  const keys = keysOf(progress.correlationId);
  const ended: Progress = { ...progress, status, changedAt: now, readings: [], waits: [] };
  state.delete(keys.open);
  state.set(keys.ended, ended, { wakeAt: later(now, definitionOf(settings).rememberSeconds) });
}
