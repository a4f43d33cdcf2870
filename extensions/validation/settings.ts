import Type, { type Static } from 'typebox';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { ResourceKind } from '../../sdk/protocol/api/resources.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { SetUp } from '../contract.js';

const described = (description: string): typeof Identifier => Type.With(Identifier, { description });

const RequiredAttachment = Input({
  name: Type.Optional(described('Its file name, in any letter case')),
  contentType: Type.Optional(described('Its media type, such as application/pdf or image/*')),
  count: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: limits.attachmentsPerMessage,
      description: 'At least this many; 1 unless given',
    }),
  ),
});
export type RequiredAttachment = Static<typeof RequiredAttachment>;

const rule = {
  resource: Type.Optional(
    described('NAME or NAME:VERSION of a schema or of Schematron rules that the body must meet'),
  ),
  resources: Type.Optional(
    Type.Array(Identifier, { maxItems: 8, description: 'Several such resources, tried in this order' }),
  ),
  attachments: Type.Optional(
    Type.Array(RequiredAttachment, {
      maxItems: limits.attachmentsPerMessage,
      description: 'The attachments that are required',
    }),
  ),
};

const Rule = Input(rule);
export type Rule = Static<typeof Rule>;

export const Settings = Input({
  ...rule,
  types: Type.Optional(
    Type.Record(Type.String(), Rule, {
      minProperties: 1,
      maxProperties: 200,
      propertyNames: Identifier,
      description:
        'Further requirements for each message type. A message of no type, or of another, is rejected',
    }),
  ),
  kinds: Type.Optional(
    Type.Record(Type.String(), ResourceKind, {
      readOnly: true,
      description: 'The kind of each pinned resource; set by the gateway',
    }),
  ),
});
export type Settings = Static<typeof Settings>;

export function resourcesOf({ resource, resources = [] }: Rule): string[] {
  return resource === undefined ? resources : [resource, ...resources];
}

/** Pins every resource, so that a new version changes nothing until the owner says so. */
export async function configure({ types, ...common }: Settings, setUp: SetUp): Promise<Settings> {
  if (!types && resourcesOf(common).length === 0 && !common.attachments?.length) {
    throw invalid('resource', 'is required, unless resources, attachments or types are given');
  }
  const kinds: Record<string, ResourceKind> = {};
  const pin = async (field: string, resource: string): Promise<string> => {
    const { pinned, kind } = await setUp.pin(field, resource);
    kinds[pinned] = kind as ResourceKind;
    return pinned;
  };
  const pinRule = async (prefix: string, given: Rule): Promise<Rule> => {
    const pinned = structuredClone(given);
    if (given.resource !== undefined) pinned.resource = await pin(`${prefix}resource`, given.resource);
    for (const [index, resource] of (given.resources ?? []).entries()) {
      pinned.resources?.splice(index, 1, await pin(`${prefix}resources.${index}`, resource));
    }
    return pinned;
  };
  const requireOneFormat = (field: string, rules: Rule[]): void => {
    const formats = new Set(rules.flatMap(resourcesOf).map((pinned) => kinds[pinned] === 'json-schema'));
    if (formats.size > 1) throw invalid(field, 'would require a body to be both JSON and XML');
  };

  const forAll = await pinRule('', common);
  requireOneFormat('resources', [forAll]);
  const byType = new Map<string, Rule>();
  for (const [type, given] of Object.entries(types ?? {})) {
    const forType = await pinRule(`types.${type}.`, given);
    requireOneFormat(`types.${type}`, [forAll, forType]);
    byType.set(type, forType);
  }
  return { ...forAll, ...(types && { types: Object.fromEntries(byType) }), kinds };
}
