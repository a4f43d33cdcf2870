/** The part of JSON Schema that shapes a form. The gateway checks the rest. */
export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  readOnly?: boolean;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  maxItems?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
}

export type Values = Record<string, unknown>;

/** A form shows null as an empty field, so "this or null" is simply this. */
export function withoutNull(schema: Schema): Schema {
  const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== 'null') ?? [];
  return only && others.length === 0 ? { ...only, ...schema, anyOf: undefined } : schema;
}

/** The schema of the values, if this is an object whose keys are the member's to choose. */
export function entrySchema({
  properties,
  patternProperties = {},
  additionalProperties,
}: Schema): Schema | undefined {
  if (properties) return undefined;
  return typeof additionalProperties === 'object'
    ? additionalProperties
    : Object.values(patternProperties)[0];
}

/** The body of a PUT, which leaves omitted fields alone and removes those that are null. */
export function changesOf(before: object, after: object): Values {
  const [old, now] = [before as Values, after as Values];
  const changed = Object.keys({ ...old, ...now }).filter((key) => {
    return JSON.stringify(old[key] ?? null) !== JSON.stringify(now[key] ?? null);
  });
  return Object.fromEntries(changed.map((key) => [key, now[key] ?? null]));
}

/** Those of a thing's fields that a form for this schema may set. */
export function editable<Thing extends object>(schema: object, thing: Thing): Partial<Thing> {
  const { properties } = schema as Schema;
  const isEditable = (key: string): boolean =>
    !properties || (key in properties && !properties[key]?.readOnly);
  return Object.fromEntries(Object.entries(thing).filter(([key]) => isEditable(key))) as Partial<Thing>;
}
