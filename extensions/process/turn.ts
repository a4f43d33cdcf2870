import type { AwaitedStep, ProcessNotices } from '../../sdk/protocol/api/process.js';
import { limits } from '../../sdk/protocol/limits.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Context, Message, Verdict } from '../contract.js';
import { referenceTo, selects } from '../vertical/selector.js';
import { describeWait, keysOf, type Progress, readingsOf, waitsFor } from './case.js';
import { advance } from './matcher.js';
import { definitionOf, type Settings } from './settings.js';
import { reportOverdue, save } from './timers.js';

interface Violation {
  reason: string;
  expected?: AwaitedStep[];
}

export function publish(message: Message, context: Context<Settings>): Verdict | undefined {
  const { channel, owner, settings } = context;
  if (settings.pattern === undefined) return undefined;
  const steps = stepsFitting(message, context);
  if (steps.size === 0 && !settings.strict && !posesAsStep(message, context)) return undefined;
  const violation = takeTurn(message, steps, context);
  if (!violation) return undefined;

  const { expected = [] } = violation;
  const reason = toText(violation.reason, limits.reasonLength);
  if (settings.mode !== 'observe') {
    return { reject: reason, errors: expected.map((step) => ({ message: `expected ${inWords(step)}` })) };
  }
  context.notify(owner, 'out-of-turn', {
    channel,
    message: referenceTo(message),
    reason,
    expected,
  } satisfies ProcessNotices['quayside.process.out-of-turn']);
  return { mark: { outOfTurn: true } };
}

/** Whoever passes a message on could have changed it, or taken it from another context, so its sender's name is then no proof. */
function isVouchedFor({ channel, sender, marks }: Message, { owner, directory }: Context<Settings>): boolean {
  return !marks?.via || [owner, sender, directory.channel(channel)?.owner].includes(marks.via.by);
}

function stepsFitting(message: Message, context: Context<Settings>): Set<string> {
  const { channel, settings } = context;
  const isVouched = isVouchedFor(message, context);
  const names = new Set<string>();
  for (const [name, step] of definitionOf(settings).steps) {
    if ((isVouched || step.sender === undefined) && selects({ channel, ...step }, message)) names.add(name);
  }
  return names;
}

/** A step's type from the wrong sender or on the wrong channel. A copy that was passed on is in no wrong place. */
function posesAsStep(message: Message, { channel: home, settings }: Context<Settings>): boolean {
  return [...definitionOf(settings).steps.values()].some(
    ({ channel = home, type }) =>
      type === message.type && (channel === message.channel || !message.marks?.via),
  );
}

/** Moves the message's case on, or says why it cannot. */
function takeTurn(
  { correlationId }: Message,
  steps: ReadonlySet<string>,
  context: Context<Settings>,
): Violation | undefined {
  const { channel, now, settings, state } = context;
  if (correlationId === null) return { reason: 'The message needs a correlation id, which names its case' };
  const keys = keysOf(correlationId);
  const stored = (state.get(keys.open) ?? state.get(keys.ended)) as Progress | undefined;
  const name = `Case ${JSON.stringify(correlationId)}`;
  const definition = definitionOf(settings);
  const readings = stored ? readingsOf(stored, definition) : [definition.pattern];
  const waits = waitsFor(readings, stored?.waits ?? [], stored?.changedAt ?? now);
  if (waits.length === 0)
    return { reason: `${name} ${stored?.status === 'abandoned' ? 'was abandoned' : 'has ended'}` };

  const next = advance(readings, steps);
  if (!next) return { reason: `${name} can be read in too many ways; its pattern is too ambiguous` };
  if (next.size === 0) {
    const expected = waits.map((wait) => describeWait(wait, definition, channel));
    const verb = stored ? 'expects' : 'must begin with';
    return { reason: `${name} ${verb} ${expected.map(inWords).join(' or ')}`, expected };
  }

  const progress: Progress = {
    correlationId,
    status: 'open',
    startedAt: stored?.startedAt ?? now,
    changedAt: now,
    readings: [...next.keys()],
    waits,
  };
  // A late message may come before the timer has rung.
  reportOverdue(progress, context);
  const untouched = waits.filter(({ step }) => !steps.has(step));
  save({ ...progress, waits: waitsFor([...next.values()], untouched, now) }, context);
  return undefined;
}

function inWords({ step, type, sender, channel }: AwaitedStep): string {
  return `${step} (${type ?? 'a message'}${sender === null ? '' : ` from ${sender}`} on ${channel})`;
}
