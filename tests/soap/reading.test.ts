import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { XmlDocument } from 'libxml2-wasm';
import { readAddressing } from '../../extensions/soap/addressing.js';
import { documentOf } from '../../extensions/soap/content.js';
import { writeEnvelope } from '../../extensions/soap/envelope.js';
import { readEnvelope } from '../../extensions/soap/reading.js';
import { runs } from '../properties/seed.js';
import { envelope, soap12 } from './wire.js';

const noWorkshop = { run: () => Promise.reject(new Error('A small envelope needs no other process')) };
const read = (text: string | Buffer) => readEnvelope(noWorkshop, Buffer.from(text), 'text/xml');

const prefixes = ['', 'p', 'soap'];
const declarations = fc
  .uniqueArray(fc.tuple(fc.constantFrom(...prefixes), fc.constantFrom('urn:1', 'urn:2&amp;', soap12)), {
    selector: ([prefix]) => prefix,
  })
  .map((pairs) => pairs.map(([prefix, uri]) => ` xmlns${prefix && `:${prefix}`}="${uri}"`).join(''));
const text = fc.constantFrom('é🏛', '\r\n', '&lt;', '<![CDATA[</a>]]>', '<!-- <a> -->', '<?a <b>?>');
const { element } = fc.letrec<{ element: string }>((tie) => ({
  element: fc
    .tuple(
      fc.constantFrom('a', 'p:a', 'soap:a'),
      declarations,
      fc.constantFrom('', ' p:b=">"', '\r\n'),
      fc.array(fc.oneof({ maxDepth: 3 }, text, tie('element')), { maxLength: 3 }),
    )
    .map(
      ([name, own, more, inner]) =>
        `<${name}${own}${more}${inner.length > 0 ? `>${inner.join('')}</${name} >` : '/>'}`,
    ),
}));

/** Each element named `a`, as libxml2 sees it. */
function namesAndTexts(source: string | Buffer) {
  const document = XmlDocument.fromBuffer(Buffer.from(source));
  const seen = document.find('//*[local-name() = "a"]').map((node) => {
    return ['namespace-uri()', 'namespace-uri(@*)', 'string(namespace::p)', 'string()'].map((path) =>
      node.eval(path),
    );
  });
  document.dispose();
  return seen;
}

test('a body means the same in its envelope, alone, and in an envelope of the other version', () =>
  fc.assert(
    fc.asyncProperty(
      declarations,
      fc.array(element, { minLength: 1, maxLength: 2 }),
      async (onBody, elements) => {
        const source = envelope(elements.join('\n'), '', {
          declarations: ' xmlns:p="urn:0" xmlns:soap="urn:other"',
        }).replace('<s:Body', `<s:Body${onBody}`);
        const { body } = await read(source);
        expect(namesAndTexts(documentOf('1.1', body))).toEqual(namesAndTexts(source));
        const rewritten = writeEnvelope('1.2', [], body);
        expect(namesAndTexts(rewritten)).toEqual(namesAndTexts(source));
        expect((await read(rewritten)).version).toBe('1.2');
      },
    ),
    runs(200),
  ));

test('an envelope is written without the processing instructions of its body', async () => {
  const { body } = await read(envelope('<a>]]<?b c?>><![CDATA[<?d?>]]></a>'));
  expect(writeEnvelope('1.1', [], body).toString()).toContain('<a>]]<!---->><![CDATA[<?d?>]]></a>');
});

test('the reference properties of WS-Addressing 2004 are for the reply too', async () => {
  const earlier = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';
  const properties = '<ReferenceProperties><Case xmlns="urn:c">17</Case></ReferenceProperties>';
  const header = `<ReplyTo xmlns="${earlier}"><Address>${earlier}/role/anonymous</Address>${properties}</ReplyTo>`;
  expect(readAddressing(await read(envelope('', header)))?.parameters?.reply).toMatchObject([
    { xml: '<Case xmlns="urn:c">17</Case>' },
  ]);
});

test('8 MB that the parser takes character by character are read in a heap of 64 MB', async () => {
  const script = `
    import { readOutline } from './dist/extensions/soap/outline.js';
    console.log(readOutline('<a>' + '\\r'.repeat(8e6) + '</a>').text.length);`;
  const options = ['--max-old-space-size=64', '--input-type=module', '--eval', script];
  expect((await promisify(execFile)(process.execPath, options)).stdout).toContain('8000000');
});

test('a damaged envelope is refused with a cause, unless libxml2 too can read what is made of it', () =>
  fc.assert(
    fc.asyncProperty(
      element,
      fc.nat(),
      fc.constantFrom('', '<', '>', '&', '"', ':', '\0', ']]>'),
      async (content, place, damage) => {
        const at = place % content.length;
        // Only libxml2 minds whether a namespace is a valid URI.
        fc.pre(!/xmlns\S*"[^"]*$/.test(content.slice(0, at).replace(/"[^"]*"/g, '')));
        const damaged = content.slice(0, at) + damage + content.slice(at + 1);
        const source = envelope(damaged, '', { declarations: ' xmlns:p="urn:0" xmlns:soap="urn:other"' });
        const result = await read(source).catch((error) => error);
        if (result instanceof Error) expect(result).toMatchObject({ code: 'invalid_request' });
        else expect(namesAndTexts(documentOf('1.1', result.body))).toEqual(namesAndTexts(source));
      },
    ),
    runs(300),
  ));
