import Type, { type Static } from 'typebox';
import { Identifier, Input, Text } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { SetUp } from '../contract.js';
import { isXmlName } from './json-form.js';

const rule = {
  resource: Type.Optional(Type.With(Identifier, { description: 'NAME or NAME:VERSION of a stylesheet' })),
  parameters: Type.Optional(
    Type.Record(Type.String(), Text, {
      maxProperties: 100,
      description: "Values for the stylesheet's global parameters",
    }),
  ),
  timeLimitSeconds: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 30,
      description: 'How long the stylesheet may take over one message; 5 unless given',
    }),
  ),
  convert: Type.Optional(
    Type.Enum(['xml-to-json', 'json-to-xml'], {
      description: 'Beside a stylesheet, json-to-xml is done before it and xml-to-json after it',
    }),
  ),
  arrays: Type.Optional(
    Type.Enum(['always', 'repeated'], {
      description:
        'xml-to-json: whether all child elements become arrays (the default), or only repeated ones',
    }),
  ),
  root: Type.Optional(
    Type.With(Identifier, { description: 'json-to-xml: an element to wrap the whole document in' }),
  ),
  resultType: Type.Optional(Type.With(Identifier, { description: 'The type that readers see' })),
};

const Rule = Input(rule);
export type Rule = Static<typeof Rule>;

export const Settings = Input({
  ...rule,
  types: Type.Optional(
    Type.Record(Type.String(), Rule, {
      maxProperties: 200,
      propertyNames: Identifier,
      description: 'For each message type, what is done in place of the settings above',
    }),
  ),
});
export type Settings = Static<typeof Settings>;

export function ruleFor(type: string | null, settings: Settings): Rule {
  const { types = {} } = settings;
  return (type !== null && Object.hasOwn(types, type) ? types[type] : undefined) ?? settings;
}

export function rulesOf(settings: Settings): Rule[] {
  return [settings, ...Object.values(settings.types ?? {})];
}

/** Pins every stylesheet, so that a new version changes nothing until the owner says so. */
export async function configure(settings: Settings, setUp: SetUp): Promise<Settings> {
  if (!rulesOf(settings).some((given) => given.resource ?? given.convert ?? given.resultType)) {
    throw invalid('resource', 'is required, unless convert, resultType or types are given');
  }
  const configured = structuredClone(settings);
  await settle(configured, '', setUp);
  for (const [type, forType] of Object.entries(configured.types ?? {})) {
    await settle(forType, `types.${type}.`, setUp);
  }
  return configured;
}

async function settle(given: Rule, prefix: string, setUp: SetUp): Promise<void> {
  if (given.root !== undefined && !isXmlName(given.root, { hasPrefix: false })) {
    throw invalid(`${prefix}root`, 'must be the name of an XML element, without a prefix');
  }
  for (const name of Object.keys(given.parameters ?? {})) {
    if (given.resource === undefined) throw invalid(`${prefix}parameters`, 'need a stylesheet as resource');
    if (isXmlName(name.replace(/^Q\{[^{}\0]*\}/, ''), { hasPrefix: false })) continue;
    throw invalid(
      `${prefix}parameters`,
      `must be named NAME or Q{NAMESPACE}NAME, not ${JSON.stringify(name)}`,
    );
  }
  if (given.resource === undefined) return;
  const { pinned, kind } = await setUp.pin(`${prefix}resource`, given.resource);
  if (kind !== 'stylesheet')
    throw invalid(`${prefix}resource`, `must be a stylesheet, but ${pinned} is of the kind ${kind}`);
  given.resource = pinned;
}
