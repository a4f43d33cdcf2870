import Type, { type Static } from 'typebox';
import { Input, Text } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { Placement } from '../contract.js';
import { perSettings } from '../vertical/per-settings.js';
import { checkSelectors, selectorFields } from '../vertical/selector.js';
import { daySeconds, Described, registeredName, Seconds } from '../vertical/settings.js';
import { parsePattern } from './notation.js';
import { depthOf, type Pattern, stepsIn } from './pattern.js';

const mostSteps = 100;
const deepestPattern = 12;

const Step = Input({
  channel: Type.Optional(Described('Where it is sent; this channel unless given')),
  ...selectorFields,
  withinSeconds: Type.Optional(Seconds('The owner is told if a case has waited this long for the step')),
});
type Step = Static<typeof Step>;

export const Settings = Input({
  steps: Type.Optional(
    Type.Record(Type.String(), Step, {
      maxProperties: mostSteps,
      description: 'The messages of a case, by name',
    }),
  ),
  pattern: Type.Optional(
    Type.String({
      ...Text,
      minLength: 1,
      description:
        'Their order: (a, b) in sequence, (a | b) either, (a & b) in parallel; a? a* a+ a{2,5} repeat',
    }),
  ),
  mode: Type.Optional(
    Type.Enum(['enforce', 'observe'], {
      description: 'Whether a message out of turn is rejected, which is the default, or only reported',
    }),
  ),
  strict: Type.Optional(Type.Boolean({ description: 'A message that no step mentions is out of turn too' })),
  abandonAfterSeconds: Type.Optional(
    Seconds('A case ends after this long without a step; a year unless given'),
  ),
  rememberSeconds: Type.Optional(
    Seconds('How long an ended case refuses further steps; 30 days unless given'),
  ),
  partOf: Type.Optional(Described("Another owner's channel, whose process may govern this one")),
});
export type Settings = Static<typeof Settings>;

export interface Definition {
  pattern: Pattern;
  steps: Map<string, Step>;
  abandonAfterSeconds: number;
  rememberSeconds: number;
}

export const definitionOf = perSettings((settings: Settings): Definition => ({
  pattern: parsePattern(settings.pattern ?? ''),
  steps: new Map(Object.entries(settings.steps ?? {})),
  abandonAfterSeconds: settings.abandonAfterSeconds ?? 365 * daySeconds,
  rememberSeconds: settings.rememberSeconds ?? 30 * daySeconds,
}));

export function configure(settings: Settings, { channel, directory }: Placement): Settings {
  if (settings.pattern === undefined && (settings.steps || settings.partOf === undefined))
    throw invalid('pattern', 'is required, unless only partOf is given');
  checkPattern(definitionOf(settings));
  const checked = { ...settings };
  if (settings.steps) checked.steps = checkSelectors(directory, 'steps', settings.steps);
  if (settings.partOf !== undefined)
    checked.partOf = registeredName(directory, 'channel', 'partOf', settings.partOf);
  if (checked.partOf === channel) throw invalid('partOf', 'must be another channel');
  return checked;
}

function checkPattern({ pattern, steps }: Definition): void {
  if (depthOf(pattern) > deepestPattern)
    throw invalid('pattern', `must not be nested more than ${deepestPattern} deep`);
  const named = stepsIn(pattern);
  if (named.length > mostSteps) throw invalid('pattern', `must not have more than ${mostSteps} steps`);
  const unknown = named.find((name) => !steps.has(name));
  if (unknown !== undefined) throw invalid('pattern', `names "${unknown}", which is not one of the steps`);
  const unused = [...steps.keys()].find((name) => !named.includes(name));
  if (unused !== undefined)
    throw invalid('steps', `has ${JSON.stringify(unused.slice(0, 100))}, which is not in the pattern`);
}
