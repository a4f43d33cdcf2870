import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { compileStylesheet, stylesheetJob } from '../../extensions/stylesheets/jobs.js';
import { Workshop } from '../../extensions/workshop/workshop.js';
import { rootTemplate, stylesheet } from './stylesheets-support.js';

type Files = Record<string, string | Buffer>;

const resources = new Map<string, Buffer>();
const workshop = new Workshop({
  loadResource: async (pinned) => resources.get(pinned)!,
  limits: { processes: 3 },
});
afterAll(() => workshop.close());

async function compile(main: string | Buffer, others: Files = {}) {
  const all = Object.entries({ 'main.xsl': main, ...others });
  const files = Object.fromEntries(all.map(([name, file]) => [name, Buffer.from(file)]));
  const [result] = await workshop.run(compileStylesheet, [{ entry: 'main.xsl', files }]);
  if ('failure' in result) throw new Error(result.failure);
  return result.finding;
}

/** The function that it returns gives a result's body and content type, its `errors`, or the `failure`. */
async function install(main: string | Buffer, others: Files = {}) {
  const finding = await compile(main, others);
  if ('errors' in finding) throw new Error(JSON.stringify(finding.errors));
  const pinned = `sheet:${resources.size}`;
  resources.set(pinned, finding.compiled);
  return async (body: string | Buffer = '<a/>', parameters?: Record<string, string>) => {
    const input = { body: Buffer.from(body), contentType: 'application/xml' };
    const [result] = await workshop.run(stylesheetJob(pinned, { parameters }), [input]);
    if ('failure' in result) return result;
    return 'body' in result.finding
      ? { ...result.finding, text: result.finding.body.toString() }
      : result.finding;
  };
}

const asText = '<xsl:output method="text"/>';
const valueOf = (path: string) => rootTemplate(`<xsl:value-of select="${path}"/>`);

describe('a stylesheet', () => {
  test.each([
    ['1.0', 'a/n + 1', '2'],
    ['2.0', "string-join(for $n in a/n return concat($n, '!'), '')", '1!2!'],
    ['3.0', 'fold-left(a/n, 0, function($sum, $n) { $sum + $n })', '3'],
  ])('may be of version %s', async (version, path, text) => {
    const run = await install(stylesheet(asText + valueOf(path), version));
    expect(await run('<a><n>1</n><n>2</n></a>')).toMatchObject({ text });
  });

  test('takes parameters of the types that it declares', async () => {
    const run = await install(
      stylesheet(`${asText}<xsl:param name="n" as="xs:integer" select="1"/>${valueOf('$n * 2')}`),
    );
    expect(await run('<a/>', { n: '21' })).toMatchObject({ text: '42' });
    expect(await run()).toMatchObject({ text: '2' });
  });

  test('includes, imports and looks things up in its own files, the same way for every message', async () => {
    const run = await install(
      stylesheet(`<xsl:import href="lib/base.xsl"/>${asText}<xsl:strip-space elements="*"/>`),
      {
        'lib/base.xsl': stylesheet(
          '<xsl:include href="../lib/look up.xsl"/><xsl:key name="code" match="code" use="@id"/>',
        ),
        'lib/look up.xsl': stylesheet(
          valueOf(
            "key('code', a, doc('../codes.xml')), count(doc('../codes.xml')/*/node()), unparsed-text('note.txt')",
          ),
        ),
        'codes.xml': Buffer.from(
          '<?xml version="1.0" encoding="ISO-8859-1"?><codes> <code id="ES">España</code> <code id="PE">Perú</code></codes>',
          'latin1',
        ),
        'lib/note.txt': '€',
      },
    );
    expect(await run('<a>ES</a>')).toMatchObject({ text: 'España 2 €' });
    expect(await run('<a>PE</a>')).toMatchObject({ text: 'Perú 2 €' });
    expect(await run('<a>ES</a>')).toMatchObject({ text: 'España 2 €' });
  });

  test('may be saved in UTF-16, and declare entities', async () => {
    const text = `\uFEFF<!DOCTYPE xsl:stylesheet [<!ENTITY who "Peña">]>${stylesheet(asText + rootTemplate('&who; €'))}`;
    const run = await install(Buffer.from(text, 'utf16le'));
    expect(await run()).toMatchObject({ text: 'Peña €' });
  });

  test.each([
    [stylesheet(valueOf('1 +')), 'main.xsl, line 2', /XPST0003.*Unexpected token/],
    [stylesheet('<xsl:include href="part.xsl"/>'), 'part.xsl, line 2', /xsl:nothing is not a known/],
    [
      stylesheet('<xsl:include href="absent.xsl"/>'),
      'main.xsl, line 2',
      /absent.xsl.*not one of the resource's files/,
    ],
    [stylesheet('<xsl:template>'), 'main.xsl, line 3', /Not well-formed/],
    [stylesheet('<xsl:output encoding="Shift_JIS"/>'), 'main.xsl', /shift_jis is not supported/],
    ['<invoice/>', expect.stringContaining('main.xsl'), /XTSE0150/],
  ])('that does not compile is refused with place and cause (%#)', async (main, field, message) => {
    const finding = await compile(main, { 'part.xsl': stylesheet(rootTemplate('<xsl:nothing/>')) });
    expect(finding).toEqual({ errors: [{ field, message: expect.stringMatching(message) }] });
  });

  test('fails with its file and line, and blames the document only if it says so', async () => {
    const run = await install(
      stylesheet(
        rootTemplate(`<xsl:message>Only a remark</xsl:message>
          <xsl:if test="not(a)"><xsl:message terminate="yes">Expected <b>a</b></xsl:message></xsl:if>
          <xsl:value-of select="1 idiv count(a/b)"/>`),
      ),
    );
    expect(await run('<z/>')).toEqual({ errors: [{ message: 'Expected a' }] });
    expect(await run('<a/>')).toEqual({ failure: expect.stringMatching(/main.xsl near line 4: .*FOAR0001/) });
  });
});

describe('a document', () => {
  let copy: Awaited<ReturnType<typeof install>>;
  beforeAll(async () => {
    copy = await install(stylesheet(rootTemplate('<xsl:copy-of select="."/>')));
  });

  const clean = '<!--ñ--><año a="é">\n<b>Peña &amp; hijos</b>\n</año>';
  test.each([
    ['UTF-8', Buffer.from(clean)],
    ['UTF-8 with a byte order mark', Buffer.from(`\uFEFF${clean}`)],
    ['UTF-16', Buffer.from(`\uFEFF<?xml version="1.0" encoding="UTF-16"?>${clean}`, 'utf16le')],
    ['Latin-1', Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${clean}`, 'latin1')],
    ['CRLF', Buffer.from(clean.replaceAll('\n', '\r\n'))],
  ])('in %s gives the same result', async (_, body) => {
    expect(await copy(body)).toMatchObject({ text: `<?xml version="1.0" encoding="UTF-8"?>${clean}` });
  });

  test.each([
    ['<a>\n<b></a>', 'line 2', /Not well-formed/],
    ['<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', 'line 1', /DOCTYPE/],
  ])('such as %j is at fault', async (body, field, message) => {
    expect(await copy(body)).toEqual({ errors: [{ field, message: expect.stringMatching(message) }] });
  });
});

describe('the output', () => {
  const latin1 = (text: string) => Buffer.from(text, 'latin1');
  const declaration = (encoding: string) => `<?xml version="1.0" encoding="${encoding}"?>`;

  test.each([
    ['', '<a>é</a>', 'application/xml', Buffer.from(`${declaration('UTF-8')}<a>é</a>`)],
    [
      'indent="no"',
      '<html><br/></html>',
      'text/html; charset=utf-8',
      Buffer.from('<!DOCTYPE html>\n<html><br></html>'),
    ],
    [
      'method="text" media-type="text/csv" byte-order-mark="yes"',
      'é',
      'text/csv; charset=utf-8',
      Buffer.from('\uFEFFé'),
    ],
    ['method="json"', `<xsl:sequence select="map{'a':'é'}"/>`, 'application/json', Buffer.from('{"a":"é"}')],
    [
      'encoding="ISO-8859-1" cdata-section-elements="c"',
      '<é b="€">é😀<c>1€</c></é>',
      'application/xml; charset=iso-8859-1',
      latin1(
        `${declaration('ISO-8859-1')}<é b="&#8364;">é&#128512;<c><![CDATA[1]]>&#8364;<![CDATA[]]></c></é>`,
      ),
    ],
    [
      'method="text" encoding="windows-1252"',
      'é€',
      'text/plain; charset=windows-1252',
      Buffer.of(0xe9, 0x80),
    ],
    [
      'encoding="UTF-16"',
      '<a>€</a>',
      'application/xml; charset=utf-16',
      Buffer.from(`\uFEFF${declaration('UTF-16')}<a>€</a>`, 'utf16le'),
    ],
  ])('is what <xsl:output %s/> asks for', async (attributes, content, contentType, body) => {
    const run = await install(stylesheet(`<xsl:output ${attributes}/>${rootTemplate(content)}`));
    expect(await run()).toMatchObject({ contentType, text: body.toString(), body });
  });

  test('fails rather than lose a character that its encoding lacks', async () => {
    const run = await install(
      stylesheet(`<xsl:output encoding="US-ASCII"/>${rootTemplate('<xsl:copy-of select="."/>')}`),
    );
    for (const body of ['<é/>', '<a é="1"/>', '<a><!--é--></a>']) {
      expect(await run(body)).toEqual({ failure: expect.stringContaining('us-ascii lacks: é') });
    }
  });
});

describe('a stylesheet cannot', () => {
  const folder = mkdtempSync(join(tmpdir(), 'quayside-stylesheets-'));
  const secret = pathToFileURL(join(folder, 'secret.xsl')).href;
  let requests = 0;
  const server = createServer((_, response) => response.end(`<a>${(requests += 1)}</a>`));
  let evaluate: (path: string) => Promise<unknown>;

  beforeAll(async () => {
    writeFileSync(new URL(secret), stylesheet(rootTemplate('classified')));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const run = await install(
      stylesheet(`${asText}<xsl:param name="path"/>
        <xsl:template match="/" xmlns:js="http://saxonica.com/ns/globalJS" xmlns:ixsl="http://saxonica.com/ns/interactiveXSLT">
          <xsl:evaluate xpath="$path" context-item="."/>
        </xsl:template>`),
    );
    evaluate = (path) => run('<a/>', { path });
    expect(await evaluate('1 + 1')).toMatchObject({ text: '2' });
  });
  afterAll(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });

  test('read files, when it runs or is compiled', async () => {
    const refusal = expect.stringContaining("not one of the resource's files");
    expect(await evaluate(`doc('${secret}')`)).toEqual({ failure: refusal });
    expect(await evaluate(`unparsed-text('${secret}')`)).toEqual({ failure: refusal });
    for (const declaration of [
      `<xsl:include href="${secret}"/>`,
      `<xsl:variable name="a" static="yes" select="unparsed-text('${secret}')"/>`,
    ]) {
      expect(await compile(stylesheet(declaration))).toMatchObject({ errors: [{ message: refusal }] });
    }
  });

  test('write files', async () => {
    const target = pathToFileURL(join(folder, 'written.xml'));
    const run = await install(
      stylesheet(rootTemplate(`<xsl:result-document href="${target}"><a/></xsl:result-document>`)),
    );
    expect(await run()).toEqual({ failure: expect.stringContaining('xsl:result-document is not supported') });
    expect(existsSync(target)).toBe(false);
  });

  test('reach the network', async () => {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.xml`;
    expect(await evaluate(`doc('${url}')`)).toHaveProperty('failure');
    expect(await evaluate(`js:fetch('${url}')`)).toHaveProperty('failure');
    expect(await compile(stylesheet(`<xsl:import href="${url}"/>`))).toHaveProperty('errors');
    expect(requests).toBe(0);
  });

  test.each([
    "js:eval('1')",
    'js:process.cwd()',
    "ixsl:eval('1')",
    "ixsl:call(ixsl:get(ixsl:window(), 'process'), 'cwd', [])",
    "ixsl:call(ixsl:get(., 'constructor'), 'constructor', ['return process'])",
  ])('call Node by %s', async (path) => {
    expect(await evaluate(path)).toHaveProperty('failure');
  });
});
