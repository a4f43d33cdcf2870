import type { DryRunResult } from '../../sdk/protocol/api/extensions.js';
import type { Description } from '../../sdk/protocol/api/messages.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import type { Header } from '../../sdk/protocol/header.js';
import type { Content } from './content.js';
import type { Invocation } from './invocation.js';
import type { Enablement } from './enablement.js';
import { Passage, type Stop } from './passage.js';
import type { Trial } from './trial.js';

type Step = DryRunResult['steps'][number];

/** A message that nobody has sent. */
export interface Specimen extends Content {
  channel: string;
  sender: string;
}

export interface Rehearsed extends Pick<DryRunResult, 'status' | 'steps'> {
  passage: Passage;
  stop: Stop | undefined;
}

export function passageOf(
  trial: Trial,
  { channel, sender, header, body }: Specimen,
  onStep?: Passage['onStep'],
): Passage {
  const stamps = { sender, senderId: 0, sentAt: trial.now, stream: 'sample', number: 0 };
  const describe = (revised: Header): Description =>
    describeMessage(channel, { ...stamps, headers: [revised] });
  return new Passage(trial, { header, body }, describe, onStep);
}

/** One pass of a message through both stages, as if the owner approved whatever is held. */
export function dryRun(trial: Trial, enablements: readonly Enablement[], specimen: Specimen): Rehearsed {
  const steps: Step[] = [];
  const passage = passageOf(trial, specimen, ({ extension }, stage, invocation) =>
    steps.push({ extension: extension.name, stage, ...explain(invocation) }),
  );
  const stop = passage.pass('admit', enablements) ?? passage.pass('publish', enablements);
  const waiting = (passage.schedule?.at ?? 0) > trial.now ? 'scheduled' : 'published';
  const passed = passage.hold ? 'held' : waiting;
  return { status: stop ? (stop.kind === 'failed' ? 'failed' : 'rejected') : passed, steps, passage, stop };
}

function explain({ failure, verdict = {} }: Invocation): Pick<Step, 'verdict' | 'reason' | 'errors'> {
  if (failure !== undefined) return { verdict: 'failed', reason: failure };
  if (verdict.reject !== undefined)
    return { verdict: 'rejected', reason: verdict.reject, errors: verdict.errors };
  if (verdict.hold !== undefined) return { verdict: 'held', reason: verdict.hold };
  if (verdict.approve) return { verdict: 'approved' };
  if (verdict.schedule) return { verdict: 'scheduled' };
  return { verdict: verdict.change ? 'changed' : 'passed' };
}
