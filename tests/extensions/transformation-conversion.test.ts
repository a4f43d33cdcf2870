import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import prepare from '../../extensions/transformation/convert-task.js';
import type { Rule } from '../../extensions/transformation/settings.js';
import { runs } from '../properties/seed.js';

async function convert(rule: Rule, body: string | Buffer) {
  const result = await prepare(rule)({ body: Buffer.from(body), contentType: 'text/plain' });
  return 'errors' in result ? result.errors : result.body.toString().replace(/^<\?xml.*?\?>/, '');
}

const toJson = (body: string | Buffer, rule: Rule = {}) => convert({ convert: 'xml-to-json', ...rule }, body);
const toXml = (body: string, rule: Rule = {}) => convert({ convert: 'json-to-xml', ...rule }, body);

describe('XML to JSON', () => {
  const order = '<order id="7">\n  <line unit="kg">2</line>\n  <line>3</line>\n  <note/>\n</order>';

  test('makes arrays of all child elements, or of the repeated ones', async () => {
    const line = [{ $: { unit: 'kg' }, _: '2' }, '3'];
    expect(await toJson(order)).toBe(JSON.stringify({ order: { $: { id: '7' }, line, note: [''] } }));
    expect(await toJson(order, { arrays: 'repeated' })).toBe(
      JSON.stringify({ order: { $: { id: '7' }, line, note: '' } }),
    );
  });

  test.each([
    ['<a>x<![CDATA[<y>]]><!-- z -->&#13;</a>', '{"a":"x<y>\\r"}'],
    ['<a b="1"> </a>', '{"a":{"$":{"b":"1"},"_":" "}}'],
    ['<p:a xmlns:p="urn:p"><p:b>007</p:b></p:a>', '{"p:a":{"$":{"xmlns:p":"urn:p"},"p:b":["007"]}}'],
    [
      '<a hasOwnProperty="1" b="2"><constructor>1</constructor><__proto__>2</__proto__><cdata>3</cdata></a>',
      '{"a":{"$":{"hasOwnProperty":"1","b":"2"},"constructor":["1"],"__proto__":["2"],"cdata":["3"]}}',
    ],
  ])('keeps all of %s', async (xml, json) => {
    expect(await toJson(xml)).toBe(json);
  });

  test('reads other encodings and line ends alike', async () => {
    const expected = '{"año":"é\\nñ"}';
    expect(await toJson(Buffer.from('\uFEFF<año>é\r\nñ</año>', 'utf16le'))).toBe(expected);
    expect(
      await toJson(Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><año>é\nñ</año>', 'latin1')),
    ).toBe(expected);
  });

  test.each([
    ['<r>\n<a/>\n<b/>\n<a/></r>', 'line 4', '<a> comes again after <b>'],
    ['<r>\n<p>very <b>bold</b></p></r>', 'line 2', '<p> mixes text with elements'],
    ['<r>\n<_/></r>', 'line 2', 'would be taken for text'],
    ['<r __proto__="1"/>', 'line 1', 'would be lost'],
    ['<r>\n<a></r>', 'line 2', 'Not well-formed'],
    ['<!DOCTYPE r><r/>', 'line 1', 'DOCTYPE'],
  ])('refuses %j', async (xml, field, cause) => {
    expect(await toJson(xml)).toEqual([{ field, message: expect.stringContaining(cause) }]);
  });
});

describe('JSON to XML', () => {
  test.each([
    [
      '{"a":{"$":{"id":7},"b":[true,{"$":{"u":"kg"},"_":"<2>"}],"c":[]}}',
      '<a id="7"><b>true</b><b u="kg">&lt;2&gt;</b></a>',
    ],
    [
      '{"a":{"n":[9007199254740993,1.10,-1e400],"s":"5 \\" 6"}}',
      '<a><n>9007199254740993</n><n>1.10</n><n>-1e400</n><s>5 " 6</s></a>',
    ],
    ['{"a":null}', '<a xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/>'],
  ])('writes %s', async (json, xml) => {
    expect(await toXml(json)).toBe(xml);
  });

  test('takes a string of millions of escapes', async () => {
    const text = '\n\\'.repeat(2_000_000);
    expect((await toXml(JSON.stringify({ a: text }))) === `<a>${text}</a>`).toBe(true);
  });

  test('wraps the document in the root that it is given', async () => {
    expect(await toXml('{"a":1,"b":2}', { root: 'form' })).toBe('<form><a>1</a><b>2</b></form>');
  });

  test.each([
    ['{"a":1,"b":2}', '/', 'one root element'],
    ['{"a":[1,2]}', '/', 'one root element'],
    ['{"a":{"first name":1}}', '/a/first name', 'not a name that XML allows'],
    ['{"a":{"b":[[1]]}}', '/a/b/0', 'have no name'],
    ['{"a":"\\u0000"}', '/a', 'cannot carry'],
    ['{"a":{"$":{"b":{}}}}', '/a/$/b', 'Text must be'],
    ['{"a":{"b":1,\n"b":2}}', 'line 2', 'occurs twice'],
    ['{"p:a":1}', undefined, 'prefix p'],
    ['{\n"a" 1}', 'line 2', 'Not valid JSON'],
  ])('refuses %j', async (json, field, cause) => {
    expect(await toXml(json)).toEqual([{ field, message: expect.stringContaining(cause) }]);
  });
});

test('whatever is converted to XML comes back the same', async () => {
  const name = fc.constantFrom('a', 'b', 'é-1', 'root', 'constructor', 'toString', 'cdata', 'length');
  const text = fc.string({
    unit: fc.constantFrom(...'a1 \t\r\n<>&"\'\\é😀\u00A0\u2028', ']]>', '&amp;', '&#65;'),
  });
  const $ = fc.dictionary(name, text, { minKeys: 1, noNullPrototype: true });
  const { element } = fc.letrec((tie) => ({
    children: fc.dictionary(name, fc.array(tie('element'), { minLength: 1, maxLength: 3 }), {
      minKeys: 1,
      maxKeys: 3,
    }),
    element: fc.oneof({ maxDepth: 3 }, text, fc.record({ $, _: text.filter(Boolean) }), tie('children')),
  }));
  await fc.assert(
    fc.asyncProperty(name, element, async (root, content) => {
      const json = JSON.stringify({ [root]: content });
      expect(await toJson((await toXml(json)) as string)).toBe(json);
    }),
    runs(300),
  );
});
