import { type Ajv, MissingRefError } from 'ajv';
import { messageOf } from '../../../sdk/protocol/errors.js';
import { type Bundle, faultIn, notSupplied } from '../bundle.js';
import { explain } from './explain.js';
import { bundleUrl, type JsonFile, link } from './linker.js';
import { createAjv, type Draft, drafts, type LinkedJsonSchema, loadValidator } from './schema.js';

/** By `$schema`, without its scheme and `#`. Draft-07 only added to draft-06. */
const draftsByName = new Map<string, Draft>([
  ['json-schema.org/draft-06/schema', 'draft-07'],
  ['json-schema.org/draft-07/schema', 'draft-07'],
  ['json-schema.org/draft/2019-09/schema', '2019-09'],
  ['json-schema.org/draft/2020-12/schema', '2020-12'],
]);

/** Throws a `BundleError` unless ajv accepts the result. */
export function compileJsonSchema(bundle: Bundle): LinkedJsonSchema {
  const files = link(bundle);
  // ajv takes one draft at a time. Under the newest, no keyword of any file goes unheeded.
  const declared = files.map(draftOf);
  const draft = drafts.findLast((candidate) => declared.includes(candidate)) ?? '2020-12';
  const ajv = createAjv(draft);
  for (const file of files) {
    if (file.path === bundle.entry) requireKeywords(ajv, file);
    delete file.schema.$schema;
    // With this, ajv would answer with a promise, which passes for true.
    delete file.schema.$async;
    if (!ajv.validateSchema(file.schema)) throw faultIn(file.path, ...explain(ajv.errors ?? []));
  }
  const linked = { draft, schemas: files.map(({ schema }) => schema) };
  try {
    loadValidator(linked);
  } catch (error) {
    throw faultIn(bundle.entry, { message: describeFailure(error, files).replaceAll(bundleUrl, '') });
  }
  return linked;
}

function draftOf({ path, schema: { $schema } }: JsonFile): Draft | undefined {
  if ($schema === undefined) return undefined;
  const named = JSON.stringify($schema);
  const draft = draftsByName.get(named.replaceAll(/^"https?:\/\/|#?"$/g, ''));
  if (draft) return draft;
  const message = `${named} is not supported. Convert the schema to ${drafts.join(' or ')}`;
  throw faultIn(path, { field: '$schema', message });
}

/** A sample or a whole OpenAPI document is a valid schema too, by which everything would pass. */
function requireKeywords(ajv: Ajv, { path, schema }: JsonFile): void {
  const keys = Object.keys(schema).filter((key) => key !== '$id');
  if (keys.length === 0 || keys.some((key) => Object.hasOwn(ajv.RULES.keywords, key))) return;
  const example = JSON.stringify({ $ref: `${path}#/components/schemas/NAME` });
  const message = `It has no keyword of JSON Schema. To use a schema inside it, add an entry such as ${example}`;
  throw faultIn(path, { message });
}

function describeFailure(error: unknown, files: JsonFile[]): string {
  if (!(error instanceof MissingRefError)) return messageOf(error);
  const isSupplied = files.some(({ schema }) => schema.$id === error.missingSchema);
  return isSupplied
    ? `It refers to ${error.missingRef}, but there is no such part`
    : notSupplied(error.missingSchema);
}
