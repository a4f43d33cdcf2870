import { compileStylesheet } from '../../extensions/stylesheets/jobs.js';
import type { Job, Performer } from '../../extensions/task.js';
import type { Bundle } from '../../extensions/validation/bundle.js';
import { withFirstError } from '../../extensions/validation/findings.js';
import { compileSchema } from '../../extensions/validation/jobs.js';
import type { Caller } from '../../platform/http/route.js';
import type { ResourceKind } from '../../sdk/protocol/api/resources.js';
import { type FieldError, invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { forbidden } from '../registry/rights.js';

export interface Compiled {
  kind: ResourceKind;
  compiled: Buffer;
}

/** Throws `invalid_request`, naming the file and the cause, unless the bundle is complete and sound. */
export async function compile(
  workshop: Performer,
  caller: Caller,
  { entry, files }: Bundle,
): Promise<Compiled> {
  const schema = await perform(workshop, compileSchema, { entry, files });
  if (schema.kind !== 'stylesheet') return schema;
  if (!caller.isAdministrator)
    throw forbidden('A stylesheet is code, so only an administrator may install one');
  const { compiled } = await perform(workshop, compileStylesheet, { entry, files });
  return { kind: 'stylesheet', compiled };
}

async function perform<Finding extends object>(
  workshop: Performer,
  job: Job<Bundle, Finding | { errors: FieldError[] }>,
  bundle: Bundle,
): Promise<Finding> {
  const [result = { failure: 'there was no answer' }] = await workshop.run(job, [bundle]);
  if ('failure' in result) throw invalid('files', `could not be compiled: ${result.failure}`);
  if (!('errors' in result.finding)) return result.finding;
  const { errors } = result.finding;
  throw new QuaysideError('invalid_request', withFirstError('The resource cannot be compiled', errors), {
    errors,
  });
}
