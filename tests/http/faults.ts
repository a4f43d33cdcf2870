/* Valid and faulty values for the schemas of the OpenAPI document. */

export interface Schema {
  type?: string;
  format?: string;
  enum?: unknown[];
  const?: unknown;
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
  patternProperties?: object;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
}

export interface Operation {
  method: string;
  path: string;
  operationId: string;
  description?: string;
  security: unknown[];
  parameters: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: { content: Record<string, { schema: Schema }> };
  responses: Record<string, { content?: Record<string, { schema?: object }> }>;
}

export function operationsOf(document: { paths: Record<string, Record<string, Operation>> }): Operation[] {
  return Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, entry]) => ({ ...entry, path, method: method.toUpperCase() })),
  );
}

export function validFor(schema: Schema): unknown {
  if (schema.anyOf) return validFor(schema.anyOf[0]);
  if (schema.enum) return schema.enum[0];
  switch (schema.type) {
    case 'object':
      return Object.fromEntries(
        (schema.required ?? []).map((key) => [key, validFor(schema.properties![key])]),
      );
    case 'array':
      return [validFor(schema.items!)];
    case 'string':
      return 'x'.repeat(schema.minLength ?? 1);
    case 'boolean':
      return true;
    default:
      return schema.minimum;
  }
}

/** Values that differ from a valid one in one way, each with the field that the answer must name. */
export function faultsFor(schema: Schema, path: string[] = []): { field: string; value: unknown }[] {
  if (schema.anyOf) return faultsFor(schema.anyOf[0], path).filter(({ value }) => value !== null);
  const at = (field: string[], ...values: unknown[]) =>
    values.map((value) => ({ field: field.join('.') || 'body', value }));
  if (schema.enum) return at(path, null, 7, [], 'neither');
  switch (schema.type) {
    case 'object': {
      const valid = validFor(schema) as object;
      // Such as an extension's settings, which its own schema checks.
      const takesAnything = !schema.properties && !schema.patternProperties && !schema.additionalProperties;
      return [
        ...at(path, null, 7, 'text', []),
        ...(takesAnything ? [] : ['surprise', '__proto__', 'constructor']).flatMap((key) =>
          at([...path, key], { ...valid, [key]: {} }),
        ),
        ...(schema.required ?? []).flatMap((key) => at([...path, key], { ...valid, [key]: undefined })),
        ...Object.entries(schema.properties ?? {}).flatMap(([key, property]) =>
          faultsFor(property, [...path, key]).map((fault) => ({
            ...fault,
            value: { ...valid, [key]: fault.value },
          })),
        ),
      ];
    }
    case 'array':
      return [
        ...at(
          path,
          null,
          'text',
          {},
          Array(schema.maxItems! + 1).fill('x'),
          ...(schema.minItems ? [[]] : []),
        ),
        ...faultsFor(schema.items!, [...path, '0']).map((fault) => ({ ...fault, value: [fault.value] })),
      ];
    case 'string': {
      const valid = validFor(schema) as string;
      // Such as a message's body, which may be any text.
      if (!schema.format && schema.maxLength === undefined) return at(path, null, 7, {}, [valid]);
      const lengths = ['x'.repeat(schema.maxLength! + 1), ...(schema.minLength ? [valid.slice(1)] : [])];
      return at(path, null, 7, {}, [valid], `${valid}\0`, `${valid}\ud800`, `${valid}\udc00x`, ...lengths);
    }
    case 'boolean':
      return at(path, null, 1, 'true', {});
    default: {
      const fractions = schema.type === 'integer' ? [1.5] : [];
      return at(path, null, '5', true, schema.minimum! - 1, schema.maximum! + 1, 1e308, ...fractions);
    }
  }
}

/** The same for a query, whose values are percent-encoded text. */
export function queryFaultsFor(schema: Schema): string[] {
  const never = ['%00', '%ED%A0%80', '%FF', '%', 'x'.repeat(2001)];
  if (schema.type === 'string' && !schema.enum) return never;
  return [...never, '', 'word', '-1', 'NaN', 'Infinity', '1e400', '99999999999999999999'];
}
