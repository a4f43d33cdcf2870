import { join } from 'node:path';
import { expect } from '@jest/globals';
import { issue } from '../../identity/authority.js';
import { Provider } from '../../identity/provider.js';
import { password } from '../../support/system.js';
import { next, type Page, tokenOf, type Walks } from '../page.js';
import { runShell } from '../running.js';

async function loggingIn(page: Page) {
  const { admin } = page.system;
  expect(await page.shell('quayside login admin', {}, `${password}\n`)).toContain('notices');

  const [municipality] = await page.members('municipality');
  const { url } = page.system;
  await runShell(`quayside login municipality --url ${url}`, {}, password);
  await admin.members.unregister('portal', { force: true });
  const [portal] = await page.members('portal');
  const { invitation } = await admin.members.register({ name: 'clerk' });
  page.files({ 'password.txt': `${password}\n` });
  const answers = [`${invitation}\n${password}\n`, `${await tokenOf(municipality)}\n`];
  for (const line of page.take('quayside login portal').trim().split('\n')) {
    await runShell(line, {}, line.includes('# asks') ? answers.shift() : '');
  }
  return { municipality, portal };
}

export const operating: Walks = {
  async 'docs/cli.md'(page) {
    const { municipality, portal } = await loggingIn(page);
    const [health] = await page.members('health');

    await municipality.channels.create({ name: 'applications' });
    await municipality.subscriptions.set('applications', 'portal', { right: 'write' });
    await municipality.subscriptions.set('applications', 'health');
    await page.channels(municipality, ['inspections', 'opinions'], health);
    await health.serve('inspections', () => 'Compliant');
    page.files({ 'application.json': '{"seats": 40}', 'plan.svg': '<svg/>' });
    expect(await page.shell('quayside send applications')).toContain('Compliant');
    expect((await next(health, 'applications')).correlationId).toBe('BL-17');

    const { id } = await portal.send('applications', 'A bar', { correlationId: 'BL-17' });
    await municipality.send('opinions', 'It cannot be read');
    page.replacements[' ID'] = ` ${id}`;
    await page.shell('quayside held');
    expect((await next(health, 'applications')).id).toBe(id);
    expect((await next(health, 'opinions')).text()).toBe('It cannot be read');

    const asAdmin = { QUAYSIDE_URL: page.system.url, QUAYSIDE_MEMBER: 'admin', QUAYSIDE_PASSWORD: password };
    await page.shell('quayside export', asAdmin);
    await municipality.channels.destroy('applications', { force: true });
    page.files({ 'quayside.yaml': page.take('channelApproval'), 'schemas/application.json': '{}' });
    // An administrator leaves the deputy for the owner to appoint.
    await runShell('quayside apply quayside.yaml || [ $? = 7 ]', asAdmin);
    expect(await portal.channels.get('applications')).toMatchObject({ owner: 'município' });
    page.skip('has 2 faults', 'Sample output');
  },

  async 'docs/security.md'(page) {
    const { system } = page;
    await page.members('licensing');
    const gateway = await system.connect('licensing');
    const keys = await page.script('issueKey', { gateway });
    await expect(page.connect({ url: system.url, apiKey: keys('key') })).rejects.toThrow();
    await page.connect({ url: system.url, apiKey: keys('next').key });

    const authority = issue();
    const server = issue({ by: authority });
    page.files({ 'ca.pem': authority.cert, 'cert.pem': server.cert, 'server.key': server.key });
    const provider = await new Provider().start();
    page.atEnd(() => provider.server.stop());
    const secure = await system.addGateway({
      QUAYSIDE_TLS_CERT: join(process.cwd(), 'cert.pem'),
      QUAYSIDE_TLS_KEY: join(process.cwd(), 'server.key'),
      QUAYSIDE_TLS_CLIENT_CA: join(process.cwd(), 'ca.pem'),
    });
    const withIssuer = await system.addGateway(provider.settings);
    page.atEnd(() => Promise.all([secure.stop(), withIssuer.stop()]));

    const files = { ca: authority.cert, ...issue({ by: authority }) };
    const byCertificate = await page.script('addCertificate', { gateway, url: secure.url, ...files });
    expect(byCertificate('archive').member).toBe('licensing');

    const renewed = issue({ by: authority });
    page.files({ 'key.pem': renewed.key });
    const signature = await page.shell('openssl dgst');
    const adding = 'curl -u "$LICENSING" $URL/v1/members/licensing/certificates -d "$BODY"';
    const BODY = JSON.stringify({
      name: 'Renewed',
      certificate: renewed.cert,
      signature,
    });
    await runShell(adding, { ...page.texts, BODY });
    expect((await page.connect({ url: secure.url, tls: { ...files, ...renewed } })).member).toBe('licensing');

    const fetchAccessToken = () => provider.token({ sub: 'service-account-17' });
    const byToken = await page.script('addSubject', {
      gateway: await system.connect('licensing', withIssuer.url),
      url: withIssuer.url,
      fetchAccessToken,
    });
    expect(byToken('portal').member).toBe('licensing');

    page.skip(
      'quayside recover',
      "It would end the administrator's sessions; tests/identity/members.test.ts runs it",
    );
    page.skip(
      'sslmode',
      "The settings of the reader's own servers; tests/identity/tls.test.ts uses both forms",
    );
  },

  async 'docs/operations.md'(page) {
    page.skip('scrape_configs', "Prometheus's configuration");
    page.skip('requestId', 'Sample output');
    page.skip('OTEL_EXPORTER', "A gateway's setting, which tests/operations/monitoring.test.ts uses");
    page.skip('pg_dump', 'tests/operations/restore.test.ts runs it, on servers of its own');
    page.skip('pg_restore', 'tests/operations/restore.test.ts runs it, on servers of its own');
  },
};
