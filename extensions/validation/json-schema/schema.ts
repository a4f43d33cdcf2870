import { Ajv, type Options, type SchemaObject, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { RE2JS } from 're2js';
import { messageOf } from '../../../sdk/protocol/errors.js';

/** Oldest first. */
export const drafts = ['draft-07', '2019-09', '2020-12'] as const;
export type Draft = (typeof drafts)[number];

/** Each has an absolute `$id`, by which the others refer to it. The first is the entry. */
export interface LinkedJsonSchema {
  draft: Draft;
  schemas: SchemaObject[];
}

const classes = { 'draft-07': Ajv, '2019-09': Ajv2019, '2020-12': Ajv2020 };

export function createAjv(draft: Draft, options: Options = {}): Ajv {
  const ajv = new classes[draft]({
    strict: false,
    logger: false,
    ownProperties: true,
    // In binary, 19.99 is no multiple of 0.01.
    multipleOfPrecision: 6,
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- draft-07 says so, and ajv has no other way
    ignoreKeywordsWithRef: draft === 'draft-07',
    // Both only make large schemas slow to compile.
    inlineRefs: false,
    code: { optimize: false, regExp: Object.assign(compilePattern, { code: 're2js' }) },
    ...options,
  });
  addFormats.default(ajv, { keywords: false });
  // An unknown keyword is to be ignored, but ajv refuses this one, which FHIR's schema has.
  return ajv.removeKeyword('id');
}

export function loadValidator({ draft, schemas }: LinkedJsonSchema, options?: Options): ValidateFunction {
  const ajv = createAjv(draft, { validateSchema: false, ...options }).addSchema(schemas);
  return ajv.compile(schemas[0] ?? false);
}

/** RE2 takes linear time, whatever the pattern and the text. */
function compilePattern(pattern: string): { test(text: string): boolean; toString(): string } {
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern), RE2JS.LOOKBEHINDS);
    return { test: (text) => compiled.test(text), toString: () => pattern };
  } catch (error) {
    const rule = 'Patterns run on RE2, which has no lookahead, no backreferences and no counts above 1000';
    throw new Error(`The pattern ${pattern} cannot be used (${messageOf(error)}). ${rule}`, { cause: error });
  }
}
