import { KiB } from '../../../sdk/protocol/limits.js';
import { parseJson } from '../../json/parse.js';
import { bounded, type Check } from '../findings.js';
import { explain } from './explain.js';
import { type LinkedJsonSchema, loadValidator } from './schema.js';

/** Finding every error can take far longer than finding the first, so it is done only where both sides are small. */
const thoroughBodyBytes = 64 * KiB;
const thoroughSchemaBytes = 512 * KiB;

export default function prepare(_setup: undefined, compiled: Buffer): Check {
  const linked = JSON.parse(compiled.toString()) as LinkedJsonSchema;
  const quick = loadValidator(linked);
  const thorough =
    compiled.length <= thoroughSchemaBytes ? loadValidator(linked, { allErrors: true }) : quick;
  return ({ body, contentType }) => {
    const parsed = parseJson(body, contentType);
    if ('errors' in parsed) return bounded(parsed.errors);
    if (quick(parsed.value)) return [];
    const { errors } = body.length <= thoroughBodyBytes && !thorough(parsed.value) ? thorough : quick;
    return bounded(errors ? explain(errors) : [{ message: 'is not valid' }]);
  };
}
