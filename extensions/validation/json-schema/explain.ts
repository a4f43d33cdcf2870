import type { ErrorObject } from 'ajv';
import type { FieldError } from '../../../sdk/protocol/errors.js';

/** `field` is a JSON Pointer. Where ajv speaks of a property in its parent, it points at the property. */
export function explain({
  instancePath,
  keyword,
  params,
  message = 'is not valid',
}: ErrorObject): FieldError {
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
