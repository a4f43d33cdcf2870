import type { AwaitedStep, Case } from '../../sdk/protocol/api/process.js';
import { later } from '../vertical/settings.js';
import { mayEnd, nextSteps } from './matcher.js';
import { parsePattern } from './notation.js';
import { keepSteps, type Pattern } from './pattern.js';
import type { Definition } from './settings.js';

export interface Wait {
  step: string;
  since: number;
  /** The owner has been told that it is overdue. */
  isReported?: boolean;
}

/** A case as it is stored. */
export interface Progress {
  correlationId: string;
  status: Case['status'];
  startedAt: number;
  changedAt: number;
  /** What may still follow. It names steps but does not describe them, and so outlives a change of the settings. */
  readings: string[];
  waits: Wait[];
}

export const openPrefix = 'open:';

/** The quotes keep one key from being the start of another. */
export function keysOf(correlationId: string): { open: string; ended: string } {
  const quoted = JSON.stringify(correlationId);
  return { open: openPrefix + quoted, ended: `ended:${quoted}` };
}

/** An open case keeps the order that it began under, without the steps that have since been removed. */
export function readingsOf({ readings }: Progress, { steps }: Definition): Pattern[] {
  return readings.map((text) => keepSteps(parsePattern(text), (step) => steps.has(step)));
}

/** A step that was already awaited keeps its clock; any other's starts now. */
export function waitsFor(readings: Pattern[], earlier: Wait[], now: number): Wait[] {
  return nextSteps(readings).map(
    (step) => earlier.find((wait) => wait.step === step) ?? { step, since: now },
  );
}

export function dueAt({ step, since }: Wait, { steps }: Definition): number {
  return later(since, steps.get(step)?.withinSeconds ?? Infinity);
}

export function describeWait(wait: Wait, definition: Definition, home: string): AwaitedStep {
  const { channel = home, sender = null, type = null } = definition.steps.get(wait.step) ?? {};
  const due = dueAt(wait, definition);
  return {
    step: wait.step,
    channel,
    sender,
    type,
    since: new Date(wait.since).toISOString(),
    dueAt: due === Infinity ? null : new Date(due).toISOString(),
  };
}

export function describeCase(progress: Progress, definition: Definition, home: string): Case {
  const readings = readingsOf(progress, definition);
  const waits = waitsFor(readings, progress.waits, progress.changedAt);
  return {
    correlationId: progress.correlationId,
    status: progress.status,
    startedAt: new Date(progress.startedAt).toISOString(),
    changedAt: new Date(progress.changedAt).toISOString(),
    waitingFor: waits.map((wait) => describeWait(wait, definition, home)),
    mayEnd: readings.some(mayEnd),
  };
}
