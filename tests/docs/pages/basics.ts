import { expect, jest } from '@jest/globals';
import { password } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { next, type Page, type Walks } from '../page.js';

/** The first program of the READMEs and of the SDK's page. */
async function firstProgram(page: Page) {
  const [licensing, fire] = await page.members('licensing', 'fire');
  await page.channels(fire, ['applications', 'opinions', 'inspections'], licensing);
  await fire.subscriptions.set('applications', 'fire');
  await fire.subscriptions.set('inspections', 'fire');
  const provider = await fire.serve('inspections', () => 'Compliant');
  await fire.send('opinions', { inFavour: true });
  const save = jest.fn();
  const variable = await page.script('import { connect }', { save });
  expect((await next(fire, 'applications')).json()).toEqual({ applicant: 'Café Sol' });
  await provider.close();
  return {
    licensing,
    fire,
    variable,
    saved: () => eventually(() => expect(save).toHaveBeenCalledWith({ inFavour: true })),
  };
}

export const basics: Walks = {
  async 'README.md'(page) {
    page.skip('npm start', 'tests/installation runs these in a fresh clone, and tests/demo.test.ts the demo');
    const { variable, saved } = await firstProgram(page);
    expect(variable('reply').text()).toBe('Compliant');
    await saved();
  },

  async 'sdk/README.md'(page) {
    await (await firstProgram(page)).saved();
  },

  async 'docs/sdk.md'(page) {
    const { licensing, fire } = await firstProgram(page);
    page.files({ 'plan.pdf': 'A plan' });
    await page.script("{ member: 'fire' }", { gateway: licensing });
    expect(String(await (await next(fire, fire.mailbox)).readAttachment(0))).toBe('A plan');

    const file = jest.fn();
    const gateway = await page.connect({ url: page.system.url, member: 'fire', password });
    await page.script('gateway.receive', { gateway, file });
    await licensing.send('applications', [1], {
      type: 'application.received',
      attachments: [{ path: 'plan.pdf' }],
    });
    await eventually(() => expect(file).toHaveBeenCalledWith([1], Buffer.from('A plan')));
    await gateway.close();

    const stopping = new AbortController();
    await licensing.send('applications', [2]);
    file.mockImplementation(() => stopping.abort());
    await page.script('gateway.messages', { gateway: fire, file, signal: stopping.signal });
    expect(file).toHaveBeenLastCalledWith([2]);
  },

  async 'docs/http.md'(page) {
    const port = new URL(page.system.url).port;
    page.files({ '.quayside/env': `QUAYSIDE_PORT=${port}\nQUAYSIDE_ADMIN_PASSWORD='${password}'\n` });
    expect(await page.shell('.quayside/env')).toContain('"body":"<application/>"');
  },

  async 'docs/console.md'(page) {
    const [licensing] = await page.members('licensing');
    await page.channels(licensing, ['applications']);
    const { id } = await licensing.send('applications', 'A café', { correlationId: 'BL-17' });
    expect(await page.shell('/v1/messages')).toContain(id);
  },

  'docs/architecture.md': (page) => page.skip('intake', 'A diagram'),
  'docs/guarantees.md': (page) =>
    page.skip('npm run chaos', 'It takes many minutes; tests/chaos has a short run'),
  'docs/requirements.md': (page) => page.skip('npm test', 'It runs another test'),

  'docs/install.md'(page) {
    page.skip('npm pack', 'tests/installation runs it');
    page.skip('pack:sdk', 'tests/installation runs it');
    page.skip('QUAYSIDE_AMQP_URL', "The settings of the reader's own servers");
    page.skip('docker compose', 'It needs a Docker engine');
  },
};
