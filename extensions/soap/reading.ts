import { invalid, type Problem, QuaysideError } from '../../sdk/protocol/errors.js';
import { KiB } from '../../sdk/protocol/limits.js';
import { taskModule } from '../task-module.js';
import type { Job, Performer } from '../task.js';
import { type Envelope, versionMismatch } from './envelope.js';
import read, { type Reading, type Source } from './read-task.js';

/** Up to this size, reading costs less than handing it to another process. */
const smallBytes = 32 * KiB;

const job: Job<Source, Reading | { problem: Problem }> = { module: taskModule('soap/read-task') };

async function perform(workshop: Performer, source: Source): Promise<Reading> {
  const [result = { failure: 'It gave no result' }] =
    source.bytes.length <= smallBytes ? [{ finding: read()(source) }] : await workshop.run(job, [source]);
  if ('failure' in result) throw invalid('body', `could not be read as XML: ${result.failure}`);
  if ('problem' in result.finding) throw QuaysideError.from(result.finding.problem);
  return result.finding;
}

/** Throws a QuaysideError or a SoapFault that names the cause. */
export async function readEnvelope(
  workshop: Performer,
  bytes: Buffer,
  contentType: string,
): Promise<Envelope> {
  const { head, ...rest } = await perform(workshop, { bytes, contentType });
  if (!head) throw versionMismatch();
  return { ...head, ...rest };
}

/**
 * What a message puts in a Body. XML goes as it is, and a Body or a whole Envelope gives up its content.
 * Anything else goes in an element Text or Bytes.
 */
export function readMessageAsSoap(workshop: Performer, bytes: Buffer, contentType: string): Promise<Reading> {
  return perform(workshop, { bytes, contentType, isMessage: true });
}
