import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import { toText } from '../../sdk/protocol/text.js';
import type { Context, Message, Verdict } from '../contract.js';
import { type Content, revised } from './content.js';
import { createContext, type Effects, type Occasion } from './context.js';
import type { Enablement } from './enablement.js';
import { withTimeLimit } from './time-limit.js';
import type { Trial } from './trial.js';
import { checkVerdict, type Stage } from './verdict.js';

export interface Call extends Occasion {
  /** Absent for the steps that give no verdict. */
  stage?: Stage;
  step(context: Context<object>, message: Message): unknown;
}

/** One run of one step. */
export interface Invocation {
  effects: Effects;
  verdict?: Verdict;
  /** The message as the verdict leaves it. */
  content?: Content;
  failure?: string;
}

/** Runs a step, holding an unverified one to what it declares. It never throws: a failure is an answer. */
export function invoke(trial: Trial, enablement: Enablement, call: Call): Invocation {
  const first = runOnce(trial, enablement, call);
  const isInDoubt = enablement.trust === 'unverified' && enablement.extension.declares.deterministic;
  if (!isInDoubt || first.failure !== undefined || first.effects.isWaiting) return first;
  const second = runOnce(trial, enablement, call);
  if (isDeepStrictEqual(first, second)) return first;
  return failed(
    second.failure ?? 'It declares that it is deterministic, but two runs gave different results',
  );
}

function runOnce(trial: Trial, enablement: Enablement, call: Call): Invocation {
  const effects = noEffects();
  const { subject } = call;
  try {
    const context = createContext(trial, enablement, call, effects);
    const given = subject && enablement.trust === 'unverified' ? copyOf(subject.message) : subject?.message;
    const run = (): unknown => call.step(context, given as Message);
    const answer = enablement.trust === 'built-in' ? run() : withTimeLimit(enablement.settings, run);
    if (effects.isWaiting) return { effects };
    if (subject && given && given !== subject.message) requireUntouched(subject.message, given);
    const verdict = checkVerdict(call.stage, answer);
    return { effects, verdict, content: subject && verdict && revised(subject, enablement, verdict) };
  } catch (error) {
    return effects.isWaiting ? { effects } : failed(messageOf(error));
  }
}

function copyOf({ body, headers, attachments, marks, ...rest }: Message): Message {
  return {
    ...rest,
    body: Buffer.from(body),
    headers: { ...headers },
    attachments: attachments.map((attachment) => ({ ...attachment })),
    marks: marks && (JSON.parse(JSON.stringify(marks)) as Message['marks']),
  };
}

function requireUntouched(original: Message, copy: Message): void {
  const isSame = (field: keyof Message): boolean =>
    field === 'body'
      ? original.body.equals(copy.body)
      : JSON.stringify(original[field]) === JSON.stringify(copy[field]);
  const touched = (Object.keys(original) as (keyof Message)[]).find((field) => !isSame(field));
  if (touched) throw new Error(`It changed the ${touched} of the message in place`);
}

function noEffects(): Effects {
  return { writes: [], dispatches: [], notices: [], isWaiting: false };
}

function failed(reason: string): Invocation {
  return { effects: noEffects(), failure: toText(reason, limits.reasonLength) };
}
