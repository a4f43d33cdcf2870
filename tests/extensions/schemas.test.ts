import { describe, expect, test } from '@jest/globals';
import compileTask from '../../extensions/validation/compile-task.js';
import prepareJson from '../../extensions/validation/json-schema/task.js';
import prepareXml from '../../extensions/validation/xml-schema/task.js';
import { xsd } from './validation-support.js';

type Files = Record<string, string | object>;

/** The first file is the entry. */
async function compile(given: Files) {
  const bytes = (content: string | object) =>
    Buffer.isBuffer(content)
      ? content
      : Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  const files = Object.fromEntries(Object.entries(given).map(([path, content]) => [path, bytes(content)]));
  return (await compileTask(undefined, undefined))({ entry: Object.keys(files)[0], files });
}

async function verdicts(files: Files, ...documents: string[]) {
  const result = await compile(files);
  if (!('compiled' in result)) throw new Error(JSON.stringify(result));
  const check = (result.kind === 'xml-schema' ? prepareXml : prepareJson)(undefined, result.compiled);
  return documents.map((text) => check({ body: Buffer.from(text), contentType: 'text/plain' }).length === 0);
}

async function refusal(files: Files) {
  const result = await compile(files);
  return 'errors' in result ? `${result.errors[0].field}: ${result.errors[0].message}` : 'accepted';
}

describe('an XML Schema', () => {
  const type = (name: string) =>
    `<xs:simpleType name="${name}"><xs:restriction base="xs:int"/></xs:simpleType>`;
  const importing = (location?: string, namespace = 'urn:b') =>
    `<xs:import namespace="${namespace}" ${location ? `schemaLocation="${location}"` : ''}/>`;
  const main = (references: string, typeName = 'b:N') =>
    xsd('urn:a', `${references}\n<xs:element name="a" type="${typeName}"/>`, 'xmlns:b="urn:b"');
  const numbers = xsd('urn:b', type('N'));
  const doctype =
    '<!DOCTYPE xs:schema PUBLIC "-//W3C//DTD XMLSchema 200102//EN" "XMLSchema.dtd" [<!ENTITY b "urn:b">]>';

  test.each<[string, Files]>([
    ['a path with ..', { 'x/a.xsd': main(importing('../y/./b.xsd')), 'y/b.xsd': numbers }],
    ['backslashes and another case', { 'x/a.xsd': main(importing('..\\Y\\B.xsd')), 'y/b.xsd': numbers }],
    ['percent-encoding', { 'a.xsd': main(importing('gr%C3%B6%C3%9Fe%20b.xsd')), 'größe b.xsd': numbers }],
    ['a bare space', { 'a.xsd': main(importing('my b.xsd')), 'my b.xsd': numbers }],
    [
      'a URL that ends like a file',
      {
        'a.xsd': main(importing('http://example.org/2/b.xsd')),
        '1/b.xsd': xsd('urn:b', ''),
        '2/b.xsd': numbers,
      },
    ],
    [
      'a URL of a renamed file',
      { 'a.xsd': main(importing('https://example.org/b?xsd=1')), 'c.xsd': numbers },
    ],
    ['an import without a location', { 'a.xsd': main(importing()), 'b.xsd': numbers, 'notes.xml': '<' }],
    [
      'a chameleon include',
      { 'a.xsd': main('<xs:include schemaLocation="c.xsd"/>', 'N'), 'c.xsd': xsd('', type('N')) },
    ],
    [
      'a redefinition',
      {
        'a.xsd': main(
          `<xs:redefine schemaLocation="c.xsd">${type('N').replace('xs:int', 'N')}</xs:redefine>`,
          'N',
        ),
        'c.xsd': xsd('urn:a', type('N')),
      },
    ],
    [
      'circular imports',
      { 'a.xsd': main(importing('b.xsd')), 'b.xsd': xsd('urn:b', importing('a.xsd', 'urn:a') + type('N')) },
    ],
    [
      'one namespace imported from two files',
      {
        'a.xsd': main(importing('m.xsd') + importing('n.xsd')),
        'm.xsd': xsd('urn:b', type('M')),
        'n.xsd': numbers,
      },
    ],
    [
      'two copies of one file',
      { 'a.xsd': main(importing('1/b.xsd') + importing('2/b.xsd')), '1/b.xsd': numbers, '2/b.xsd': numbers },
    ],
    [
      'a file with a DOCTYPE',
      { 'a.xsd': main(importing('b.xsd')), 'b.xsd': doctype + xsd('&b;', type('N')) },
    ],
    ['files in UTF-16', { 'a.xsd': Buffer.from(`\ufeff${main('', 'xs:int')}`, 'utf16le') }],
  ])('is put together through %s', async (_name, files) => {
    expect(await verdicts(files, '<a xmlns="urn:a">7</a>', '<a xmlns="urn:a">seven</a>')).toEqual([
      true,
      false,
    ]);
  });

  test.each<[string, Files, RegExp]>([
    [
      'a missing import',
      { 'a.xsd': main(importing('b.xsd')) },
      /^a.xsd, line 2: It refers to b.xsd, which is not/,
    ],
    [
      'a missing URL',
      { 'a.xsd': main(importing('http://example.org/a.xsd')) },
      /refers to http:..example.org.a.xsd/,
    ],
    ['a missing include', { 'a.xsd': main('<xs:include schemaLocation="/c.xsd"/>') }, /refers to \/c.xsd/],
    [
      'another namespace',
      { 'a.xsd': main(importing('b.xsd')), 'b.xsd': xsd('urn:c', '') },
      /b.xsd is for "urn:c"/,
    ],
    [
      'a broken file',
      { 'a.xsd': main(importing('b.xsd')), 'b.xsd': '\n<a>' },
      /^b.xsd, line 2: Not well-formed/,
    ],
    [
      'an unknown type',
      { 'a.xsd': main('<xs:annotation>\n\n</xs:annotation>', 'Absent') },
      /^a.xsd, line 5: .*Absent' does not resolve/,
    ],
    [
      'version 1.1',
      { 'a.xsd': xsd('', '<xs:complexType name="T"><xs:assert test="1"/></xs:complexType>') },
      /<assert> belongs to XML Schema 1.1/,
    ],
    ['a document', { 'a.xml': '<permit/>' }, /neither an XML Schema nor a stylesheet/],
    [
      'Schematron',
      { 'a.sch': '<schema xmlns="http://purl.oclc.org/dsdl/schematron"/>' },
      /first be compiled to XSLT/,
    ],
  ])('is refused, by name, for %s', async (_name, files, cause) => {
    expect(await refusal(files)).toMatch(cause);
  });
});

describe('a JSON Schema', () => {
  const draft07 = 'http://json-schema.org/draft-07/schema#';
  const integer = { type: 'integer' };

  test.each<[string, Files]>([
    [
      'its own definitions',
      { a: { $ref: '#/definitions/n', definitions: { n: integer }, $schema: draft07 } },
    ],
    ['a path with .. and a space', { 'x/a.json': { $ref: '../y/b%20c.json' }, 'y/b c.json': integer }],
    ['backslashes', { 'a.json': { $ref: 'y\\b.json#/$defs/n' }, 'y/b.json': { $defs: { n: integer } } }],
    ['an $id', { 'a.json': { $ref: 'urn:example:n' }, 'b.json': { $id: 'urn:example:n', ...integer } }],
    [
      'a path beside an $id',
      { 'a.json': { $id: 'https://example.org/v1/a', $ref: 'b.json' }, 'b.json': integer },
    ],
    ['a URL that ends like a file', { 'a.json': { $ref: 'https://example.org/b.json' }, 'b.json': integer }],
    [
      'an embedded $id',
      { a: { $id: 'https://example.org/a', $ref: 'n', $defs: { n: { $id: 'n', ...integer } } } },
    ],
    ['an anchor', { a: { $ref: 'b#n' }, b: { $defs: { n: { $anchor: 'n', ...integer } } } }],
    ['circular references', { a: { $ref: 'b', $defs: { n: integer } }, b: { $ref: 'a#/$defs/n' } }],
    [
      'an OpenAPI document',
      {
        a: { $ref: 'api.json#/components/schemas/N' },
        'api.json': { openapi: '3.0.3', components: { schemas: { N: integer } } },
      },
    ],
    [
      'draft-06 with an id',
      { a: { $schema: 'http://json-schema.org/draft-06/schema#', id: 'n', ...integer } },
    ],
    ['$async', { a: { $async: true, ...integer } }],
    ['an example that has a $ref', { a: { ...integer, examples: [{ $ref: 'absent.json' }] } }],
  ])('is put together through %s', async (_name, files) => {
    expect(await verdicts(files, '7', '"seven"')).toEqual([true, false]);
  });

  test.each<[string, object, string, string]>([
    ['tuples in draft-07', { $schema: draft07, items: [integer] }, '[1, "a"]', '["a"]'],
    [
      'nothing beside a $ref in draft-07',
      { $schema: draft07, $ref: '#/definitions/n', maximum: 1, definitions: { n: integer } },
      '2',
      '"a"',
    ],
    [
      '2019-09',
      { $schema: 'https://json-schema.org/draft/2019-09/schema', items: [integer], unevaluatedItems: false },
      '[1]',
      '[1, 2]',
    ],
    [
      '2020-12',
      { $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: [integer] },
      '[1, "a"]',
      '["a"]',
    ],
    ['formats', { format: 'date' }, '"2027-02-28"', '"2027-02-30"'],
    ['cents', { multipleOf: 0.01 }, '19.99', '19.995'],
    ['properties that every object inherits', { required: ['constructor'] }, '{"constructor": 1}', '{}'],
    ['several patterns', { allOf: [{ pattern: '^\\p{Lu}' }, { pattern: '\\u00e9$' }] }, '"Café"', '"Cafe"'],
    ['a pattern that backtracks for ever', { pattern: '^(a+)+$' }, '"aa"', `"${'a'.repeat(99)}!"`],
  ])('heeds %s', async (_name, schema, valid, invalid) => {
    expect(await verdicts({ schema }, valid, invalid)).toEqual([true, false]);
  });

  test.each<[string, Files, RegExp]>([
    ['a missing file', { 'a.json': { $ref: 'x/b.json' } }, /refers to x\/b.json, which is not among/],
    [
      'a missing URL',
      { 'a.json': { $ref: 'https://example.org/a.json' } },
      /refers to https:..example.org.a.json/,
    ],
    ['a missing part', { a: { $ref: 'b#/$defs/n' }, b: {} }, /b#\/\$defs\/n, but there is no such part/],
    ['a broken file', { a: { $ref: 'b' }, b: '{\n,}' }, /^b, line 2: Not valid JSON/],
    ['a wrong keyword', { a: { $ref: 'b' }, b: { minimum: 'one' } }, /^b, \/minimum: must be number/],
    [
      'draft-04',
      { a: { $schema: 'http://json-schema.org/draft-04/schema#' } },
      /draft-04.* is not supported. Convert/,
    ],
    ['a lookahead', { a: { pattern: '^(?!x)' } }, /pattern \^\(\?!x\) cannot be used.*RE2/],
    ['a sample', { a: { applicant: 'Café Sol' } }, /no keyword of JSON Schema/],
  ])('is refused, by name, for %s', async (_name, files, cause) => {
    expect(await refusal(files)).toMatch(cause);
  });
});
