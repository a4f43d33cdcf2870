import { readFile } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import Type, { type Static } from 'typebox';
import { compileCheck } from '../../platform/schema.js';
import { type Gateway, QuaysideError } from '../../sdk/index.js';
import { hasCode } from '../../sdk/protocol/errors.js';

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
    try {
      const name = await channel;
      const contentType = extname(document) === '.json' ? 'application/json' : 'application/xml';
      const { status } = await owner.send(name, await readFile(resolve(directory, document)), {
        contentType,
      });
      yield { document, isRight: valid && status === 'published', verdict: status };
    } catch (error) {
      const isInvalid = hasCode(error, 'rejected') && error.details.rejectedBy === 'validation';
      const cause = error instanceof QuaysideError ? `${error.code}: ${error.message}` : String(error);
      yield { document, isRight: !valid && isInvalid, verdict: cause };
    }
  }
}

async function setUp(owner: Gateway, name: string, folder: string, entry: string): Promise<string> {
  await owner.resources.upload(name, { folder, entry });
  await owner.channels.create({ name, allowUnread: true });
  await owner.extensions.enable(name, 'validation', { resource: name });
  return name;
}
