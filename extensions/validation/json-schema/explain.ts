import type { ErrorObject } from 'ajv';
import type { FieldError } from '../../../sdk/protocol/errors.js';
import { maxErrors } from '../findings.js';

export function explain(errors: ErrorObject[]): FieldError[] {
  const described = withoutFarAlternatives(errors).map(describe);
  return [...new Map(described.map((error) => [JSON.stringify(error), error])).values()];
}

/**
 * ajv lists why each branch of a `oneOf` or `anyOf` failed, and then that keyword. The branch that the sender meant
 * is most likely one that got furthest into the value, so only such errors stay.
 */
function withoutFarAlternatives(errors: ErrorObject[]): ErrorObject[] {
  const kept: ErrorObject[] = [];
  for (const error of errors) {
    if (error.keyword === 'oneOf' || error.keyword === 'anyOf') {
      const isOutside = ({ instancePath }: ErrorObject): boolean =>
        !`${instancePath}/`.startsWith(`${error.instancePath}/`);
      const inside = kept.splice(kept.findLastIndex(isOutside) + 1);
      const furthest = inside.reduce((most, other) => Math.max(most, progressOf(other)), 0);
      kept.push(...inside.filter((other) => progressOf(other) === furthest).slice(0, maxErrors - 1));
    }
    kept.push(error);
  }
  return kept;
}

/** A constant that differs is usually what tells the branches apart. */
function progressOf({ keyword, instancePath }: ErrorObject): number {
  return keyword === 'const' ? 0 : instancePath.split('/').length;
}

/** `field` is a JSON Pointer. Where ajv speaks of a property in its parent, it points at the property. */
function describe({ instancePath, keyword, params, message = 'is not valid' }: ErrorObject): FieldError {
  const child = (name: unknown): string =>
    `${instancePath}/${String(name).replaceAll('~', '~0').replaceAll('/', '~1')}`;
  const field = instancePath || '/';
  switch (keyword) {
    case 'required':
      return { field: child(params.missingProperty), message: 'is required' };
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return {
        field: child(params.additionalProperty ?? params.unevaluatedProperty),
        message: 'is not allowed',
      };
    case 'enum':
      return { field, message: `must be one of ${JSON.stringify(params.allowedValues)}` };
    case 'const':
      return { field, message: `must be ${JSON.stringify(params.allowedValue)}` };
    default:
      return { field, message };
  }
}
