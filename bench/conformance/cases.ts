import { readFile } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import Type, { type Static } from 'typebox';
import { compileCheck } from '../../platform/schema.js';
import { type Gateway, QuaysideError, type Sent } from '../../sdk/index.js';
import { hasCode } from '../../sdk/protocol/errors.js';
import type { Installation } from '../installation.js';
import { wsrm } from '../sequence-source.js';
import { emittedEnvelopes } from './emitted.js';

/** `schemaDir` and `document` are relative to the folder of cases.json, and `entry` to `schemaDir`. */
const Case = Type.Object({
  schemaDir: Type.String(),
  entry: Type.String(),
  document: Type.String(),
  valid: Type.Boolean(),
});
export type Case = Static<typeof Case>;

export interface Result {
  document: string;
  isRight: boolean;
  verdict: string;
}

export async function readCases(directory: string): Promise<Case[]> {
  const cases: unknown = JSON.parse(await readFile(resolve(directory, 'cases.json'), 'utf8'));
  return compileCheck(Type.Object({ cases: Type.Array(Case, { minItems: 1 }) }), 'json')({ cases }).cases;
}

/** Sends each document to a channel that validates by its schema. Any other end than those two verdicts is wrong. */
export async function* runCases(owner: Gateway, directory: string, cases: Case[]): AsyncGenerator<Result> {
  const channels = new Map<string, Promise<string>>();
  for (const { schemaDir, entry, document, valid } of cases) {
    const schema = resolve(directory, schemaDir, entry);
    const channel =
      channels.get(schema) ??
      setUp(owner, `conformance-${channels.size}`, resolve(directory, schemaDir), entry);
    channels.set(schema, channel);
    const contentType = extname(document) === '.json' ? 'application/json' : 'application/xml';
    const send = async (): Promise<Sent> =>
      owner.send(await channel, await readFile(resolve(directory, document)), { contentType });
    yield { document, ...(await judge(send(), valid)) };
  }
}

/** The case whose schema is for envelopes with WS-ReliableMessaging, if the folder has one. */
export async function findSequenceSchema(directory: string, cases: Case[]): Promise<Case | undefined> {
  for (const candidate of cases) {
    const schema = await readFile(resolve(directory, candidate.schemaDir, candidate.entry), 'utf8').catch(
      () => '',
    );
    if (schema.includes(wsrm)) return candidate;
  }
  return undefined;
}

/** Has what the gateway itself writes validated by that schema. */
export async function* runEmitted(
  installation: Installation,
  directory: string,
  { schemaDir, entry }: Case,
): AsyncGenerator<Result> {
  const { admin } = installation;
  const channel = await setUp(admin, 'conformance-emitted', resolve(directory, schemaDir), entry);
  for await (const { name, envelope, mark } of emittedEnvelopes(installation)) {
    const judgement = envelope.includes(mark)
      ? await judge(admin.send(channel, envelope, { contentType: 'application/xml' }), true)
      : { isRight: false, verdict: `the gateway wrote something else: ${envelope}` };
    yield { document: name, ...judgement };
  }
}

async function judge(sending: Promise<Sent>, valid: boolean): Promise<Omit<Result, 'document'>> {
  try {
    const { status } = await sending;
    return { isRight: valid && status === 'published', verdict: status };
  } catch (error) {
    const isInvalid = hasCode(error, 'rejected') && error.details.rejectedBy === 'validation';
    const cause = error instanceof QuaysideError ? `${error.code}: ${error.message}` : String(error);
    return { isRight: !valid && isInvalid, verdict: cause };
  }
}

async function setUp(owner: Gateway, name: string, folder: string, entry: string): Promise<string> {
  await owner.resources.upload(name, { folder, entry });
  await owner.channels.create({ name, allowUnread: true });
  await owner.extensions.enable(name, 'validation', { resource: name });
  return name;
}
