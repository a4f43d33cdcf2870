import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { Endpoint } from '../../support/endpoint.js';
import { password } from '../../support/system.js';
import { root } from '../blocks.js';
import { next, type Walks } from '../page.js';

export const soap: Walks = {
  async 'docs/soap.md'(page) {
    const [licensing, fire] = await page.members('licensing', 'fire');
    await page.channels(licensing, ['applications', 'companies'], fire);
    const login = {
      QUAYSIDE_URL: page.system.url,
      QUAYSIDE_MEMBER: 'licensing',
      QUAYSIDE_PASSWORD: password,
    };
    await page.shell('SOAPAction', login);
    expect((await next(fire, 'applications')).text()).toContain('Mérida');
    page.skip('from zeep', 'Python; tests/soap/zeep-client.py makes the same calls where zeep is installed');

    await fire.serve('applications', () => 'Until noon');
    const fromWsdl = await page.script('BasicAuthSecurity', { member: 'licensing' });
    expect(JSON.stringify(fromWsdl('reply'))).toContain('Until noon');

    page.files({ 'registry.wsdl': readFileSync(join(root, 'tests/soap/registry.wsdl'), 'utf8') });
    await fire.serve('companies', () => '<Found xmlns="urn:registry"><name>Café Sol</name></Found>');
    expect((await page.script('soapTransport', { member: 'licensing' }))('company')).toEqual({
      name: 'Café Sol',
    });
  },

  async 'docs/reliable-messaging.md'(page) {
    const [licensing, fire] = await page.members('licensing', 'fire');
    await page.channels(licensing, ['applications', 'inspections'], fire);
    await page.shell('CreateSequence');
    for (const number of [1, 2]) expect((await next(fire, 'applications')).text()).toContain(`>${number}<`);

    const service = await new Endpoint().start();
    page.atEnd(() => service.stop());
    page.replacements['https://fire.example/InspectionService'] = service.url;
    await page.script('webhooks.set', { gateway: fire });
    expect(await fire.webhooks.get('inspections')).toMatchObject({ url: service.url, format: 'soap' });
  },
};
