import Type, { type Static } from 'typebox';
import { Expression } from '../../platform/cel.js';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { routerLimits, TypePattern } from '../../sdk/protocol/api/router.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { Placement } from '../contract.js';
import { Cel, checkExpression, Namespaces } from '../vertical/expression-settings.js';
import { perSettings } from '../vertical/per-settings.js';
import { daySeconds, Described, registeredName, Seconds } from '../vertical/settings.js';
import { anyType, checkPattern } from './type-patterns.js';

export const defaults = { maxRules: 100, keepSeconds: 30 * daySeconds };

const Admission = Input({
  types: Type.Optional(
    Type.Array(TypePattern, { minItems: 1, description: 'The types that it may ask for; any unless given' }),
  ),
  when: Type.Optional(Cel('It gets only messages that also meet this condition')),
  maxRules: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: routerLimits.rulesPerService,
      description: `How many rules it may announce; ${defaults.maxRules} unless given`,
    }),
  ),
  synchronous: Type.Optional(Type.Boolean({ description: 'False forbids it synchronous rules' })),
});

export const Settings = Input({
  control: Described('Another channel of the same owner, on which services announce their rules'),
  services: Type.Optional(
    Type.Record(Type.String(), Admission, {
      propertyNames: Identifier,
      maxProperties: routerLimits.services,
      description: 'The members that may announce, each with its bounds',
    }),
  ),
  namespaces: Type.Optional(Namespaces),
  keepSeconds: Type.Optional(Seconds('How long the record of what went where is kept; 30 days unless given')),
});
export type Settings = Static<typeof Settings>;

export interface Condition {
  source: string;
  readsBody: boolean;
}

/** What the owner allows one service. */
export interface Bounds {
  types: ReadonlySet<string>;
  when: Condition | undefined;
  maxRules: number;
  maySynchronise: boolean;
}

export function conditionOf(source: string | undefined): Condition | undefined {
  return source === undefined
    ? undefined
    : { source, readsBody: new Expression(source, 'condition').readsBody };
}

/** By the name of each service that is admitted. */
export const boundsOf = perSettings((settings: Settings) => {
  const bounds = new Map<string, Bounds>();
  for (const [service, { types, when, maxRules, synchronous }] of Object.entries(settings.services ?? {})) {
    bounds.set(service, {
      types: new Set(types ?? [anyType]),
      when: conditionOf(when),
      maxRules: maxRules ?? defaults.maxRules,
      maySynchronise: synchronous ?? true,
    });
  }
  return bounds;
});

export async function configure(settings: Settings, { channel, directory }: Placement): Promise<Settings> {
  const control = registeredName(directory, 'channel', 'control', settings.control);
  if (control === channel || control.startsWith('@'))
    throw invalid('control', 'must be another channel, and not a mailbox');
  const services = new Map<string, Static<typeof Admission>>();
  for (const [given, admission] of Object.entries(settings.services ?? {})) {
    const field = `services.${given}`;
    const service = registeredName(directory, 'member', field, given);
    if (services.has(service)) throw invalid(field, `names ${service} a second time`);
    admission.types?.forEach((pattern, place) => checkPattern(`${field}.types.${place}`, pattern));
    await checkExpression(`${field}.when`, admission.when, 'condition', settings.namespaces);
    services.set(service, admission);
  }
  return { ...settings, control, services: Object.fromEntries(services) };
}
