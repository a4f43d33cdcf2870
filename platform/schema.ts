import { Ajv2020, type ErrorObject } from 'ajv/dist/2020.js';
import type { Static, TSchema } from 'typebox';
import { type FieldError, QuaysideError } from '../sdk/protocol/errors.js';
import { isText, textRule } from '../sdk/protocol/text.js';

/**
 * Letters and digits of any script, with the marks, joiners and punctuation that names need inside them.
 * The first is visible: names are compared without invisible letters, and one could then pass for a mailbox's.
 */
const name =
  /^(?!\p{Default_Ignorable_Code_Point})[\p{L}\p{N}](?:[\p{L}\p{N}\p{M} ._@'’·・་-]|\u200c|\u200d)*(?<! )$/u;

const formatRules: Record<string, string> = {
  text: textRule,
  name: "must start with a letter or digit, continue with letters, digits, spaces or . _ - @ ' and not end in a space",
};

const options = { formats: { name, text: isText }, strict: false };
const forJson = new Ajv2020(options);
const forStrings = new Ajv2020({ ...options, coerceTypes: true });

export type Check<Schema extends TSchema> = (value: unknown) => Static<Schema>;

/** Compiles a check that throws `invalid_request`. Values from a URL are `strings`, converted as the schema says. */
export function compileCheck<Schema extends TSchema>(
  schema: Schema,
  source: 'json' | 'strings',
): Check<Schema> {
  const validate = (source === 'json' ? forJson : forStrings).compile(schema);
  return (value) => {
    if (validate(value)) return value as Static<Schema>;
    // For a value that may also be null, the first error is the one about its real type.
    const errors = (validate.errors ?? []).slice(0, 1).map(explain);
    const detail = errors.map(({ field, message }) => `${field} ${message}`).join();
    throw new QuaysideError('invalid_request', detail, { errors });
  };
}

function explain({
  instancePath,
  keyword,
  params,
  message = 'is not valid',
}: ErrorObject): Required<FieldError> {
  const path = instancePath.split('/').slice(1);
  const child = (name: unknown): string => [...path, String(name).slice(0, 100)].join('.');
  const field = path.join('.') || 'body';
  switch (keyword) {
    case 'required':
      return { field: child(params.missingProperty), message: 'is required' };
    case 'additionalProperties':
      return { field: child(params.additionalProperty), message: 'is not a known field' };
    case 'enum':
      return { field, message: `must be one of ${(params.allowedValues as string[]).join(', ')}` };
    case 'const':
      return { field, message: `must be ${String(params.allowedValue)}` };
    case 'format':
      return { field, message: formatRules[String(params.format)] ?? message };
    default:
      return { field, message: message.replace('NOT', 'not') };
  }
}
