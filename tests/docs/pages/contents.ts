import { createWriteStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expect, jest } from '@jest/globals';
import { GeneralEncrypt, importJWK } from 'jose';
import { generateKeys } from '../../../sdk/index.js';
import { eventually } from '../../support/waiting.js';
import { root } from '../blocks.js';
import { next, type Page, tokenOf, type Walks } from '../page.js';
import { runProgram, runShell } from '../running.js';

const schema = '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="Invoice"/></schema>';
const schemas = { 'invoice.xsd': schema, 'cap12.xsd': schema, 'ubl/maindoc/UBL-Invoice-2.1.xsd': schema };
const stylesheet = `
  <stylesheet version="3.0" xmlns="http://www.w3.org/1999/XSL/Transform">
    <param name="office"/>
    <template match="/"><element name="office" namespace=""><value-of select="$office"/></element></template>
  </stylesheet>`;

/** Licensing owns a channel that the fire service reads, and goes by each name that the pages give it. */
async function licensingOwns(page: Page, ...channels: string[]) {
  const [licensing, fire] = await page.members('licensing', 'fire');
  await page.channels(licensing, channels, fire);
  const TOKEN = await tokenOf(licensing);
  Object.assign(page.given, { gateway: licensing, owner: licensing, OWNER: page.given.LICENSING, TOKEN });
  return { licensing, fire };
}

/** The extensions that look at what a message holds. */
export const contents: Walks = {
  async 'docs/extensions.md'(page) {
    const { licensing } = await licensingOwns(page, 'invoices');
    page.files(schemas);
    await page.script('resources.upload');
    await page.shell('extensions/validation');
    await expect(licensing.send('invoices', '<Receipt/>')).rejects.toMatchObject({ code: 'rejected' });
    page.skip('admit steps', 'A diagram');
  },

  async 'docs/extensions/resources.md'(page) {
    const { licensing } = await licensingOwns(page);
    page.files(schemas);
    await page.script('resources.upload');
    page.files({ 'cap12.xsd': schema.replace('Invoice', 'alert') });
    await page.shell('base64');
    expect(await licensing.resources.get('alert')).toMatchObject({ version: 2 });
  },

  async 'docs/extensions/validation.md'(page) {
    const { licensing } = await licensingOwns(page, 'invoices', 'applications');
    page.files({ ...schemas, 'invoice.xml': '<Invoice/>', 'applicant.json': '{}' });
    await page.script('resources.upload');
    expect(await page.shell('@invoice.xml')).toContain('"published"');
    page.skip('rejectedBy', 'Sample output');
    await licensing.resources.upload('applicant', { file: 'applicant.json' });
    await page.script('types');
    await licensing.send('applications', 'When?', { type: 'question' });
    await expect(licensing.send('applications', {}, { type: 'application' })).rejects.toThrow(/pdf/);
    page.skip('schemaDir', 'The input of `npm run conformance`, which starts servers of its own');
  },

  async 'docs/extensions/transformation.md'(page) {
    const { licensing, fire } = await licensingOwns(page, 'applications');
    const transformed = async (body: string, options = {}) => {
      await licensing.send('applications', body, { contentType: 'application/xml', ...options });
      return next(fire, 'applications');
    };
    page.files({ 'inspection.xsl': stylesheet });
    await page.script('inspection.xsl', { admin: page.system.admin });
    expect((await transformed('<application/>')).text()).toContain('Málaga');
    expect(await page.shell('dry-run')).toContain('"verdict":"changed"');

    const settings = JSON.parse(page.take('resultType'));
    const [xml, json] = page.take('<order').split('\n\n');
    expect((await transformed(xml)).json()).toEqual(JSON.parse(json));
    await licensing.extensions.disable('applications', 'transformation');
    await licensing.extensions.enable('applications', 'transformation', settings);
    expect((await transformed('<application/>', { type: 'application' })).type).toBe('inspection.requested');
  },

  async 'docs/extensions/audit.md'(page) {
    const { licensing } = await licensingOwns(page, 'applications');
    await page.script('audit.search', { pipeline, createWriteStream });
    await page.prints('published');
    expect(await page.shell('audit verify', { KEY: (await licensing.audit.keys()).current })).toContain(
      'Intact',
    );
  },

  async 'docs/extensions/audit-export.md'(page) {
    const { licensing } = await licensingOwns(page, 'applications');
    await licensing.extensions.enable('applications', 'audit');
    await licensing.send('applications', 'A café');
    await pipeline(await licensing.audit.export('applications'), createWriteStream('audit.jsonl'));
    const [command, ...shown] = page.take('$ quayside').trim().split('\n');
    const printed = await runShell(command.slice(2), { KEY: (await licensing.audit.keys()).current });
    const labels = (lines: string[]) => lines.map((line) => line.split(':')[0]);
    expect(labels(printed.trim().split('\n'))).toEqual(labels(shown));
  },

  async 'docs/extensions/signing.md'(page) {
    const { fire } = await licensingOwns(page, 'applications');
    await page.script('generateKeys', { member: 'licensing' });
    expect((await next(fire, 'applications')).json()).toEqual({ applicant: 'Café Sol' });
    page.files({ 'plan.xml': '<plan/>' });
    await page.shell('openssl genpkey');
    expect((await next(fire, 'applications')).text()).toBe('<plan/>');
  },

  async 'docs/extensions/encryption.md'(page) {
    const [owner, portal, licensing] = await page.members('owner', 'portal', 'licensing');
    await page.channels(owner, ['applications'], licensing);
    await owner.subscriptions.set('applications', 'portal', { right: 'write' });
    page.files({ 'plan.pdf': 'A plan' });
    const file = jest.fn();
    const [portalKeys, licensingKeys] = [await generateKeys(), await generateKeys()];
    await page.script('keys.register', { portalKeys, licensingKeys, file });
    await eventually(() =>
      expect(file).toHaveBeenCalledWith({ applicant: 'Café Sol' }, Buffer.from('A plan')),
    );

    // Another maker's library writes the message, from what the page says of its format.
    const { jwk, id } = (await licensing.keys.list()).find(({ use }) => use === 'encryption')!;
    const message = new GeneralEncrypt(
      Buffer.from('{"sender":"portal","contentType":"application/json"}\n[17]'),
    );
    message.setProtectedHeader({ enc: 'A256GCM' });
    message
      .addRecipient(await importJWK(jwk, 'ECDH-ES+A256KW'))
      .setUnprotectedHeader({ alg: 'ECDH-ES+A256KW', kid: id });
    page.files({ 'message.jwe': JSON.stringify(await message.encrypt()) });
    expect(await page.shell('@message.jwe', { TOKEN: await tokenOf(portal) })).toContain('"published"');
    page.skip('BASE64URL', 'A format, with placeholders');
  },

  async 'docs/extensions/writing.md'(page) {
    const { licensing } = await licensingOwns(page, 'applications');
    const extension = page.take('defineExtension');
    expect(readFileSync(join(root, 'examples/extension/daily-limit.js'), 'utf8')).toContain(extension);
    page.files({ 'daily-limit.js': extension, 'verify.js': page.take('verifyExtension') });
    expect(await runProgram(process.execPath, ['verify.js'], {})).toBe('{ faults: [] }\n');
    page.skip('QUAYSIDE_EXTENSIONS', "A gateway's setting, which the gateway of these tests has");
    await page.script('daily-limit');
    expect(await licensing.send('applications', 'A café')).toMatchObject({ status: 'published' });
    page.skip('count-words.js', 'Fragments of two files; tests/extensions/modules/unruly.js has such a task');
  },
};
