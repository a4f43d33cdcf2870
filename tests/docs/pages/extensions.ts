import { expect } from '@jest/globals';
import { all, eventually } from '../../support/waiting.js';
import { next, type Walks } from '../page.js';

/** The extensions that decide where and when a message goes. */
export const extensions: Walks = {
  async 'docs/extensions/alliances.md'(page) {
    const [owner, fire] = await page.members('owner', 'fire', 'police');
    await page.channels(owner, ['alerts'], owner);
    await page.script('alliances.found');
    await eventually(async () => expect((await next(fire, fire.mailbox)).text()).toBe('Drill at noon'));
    expect(await next(owner, 'alerts')).toMatchObject({
      sender: 'rescue',
      marks: { actingMember: 'police' },
    });
    expect(await page.shell('wardens')).toContain('"token"');
    for (const name of ['rescue', 'wardens']) await fire.alliances.dissolve(name, { force: true });
  },

  async 'docs/extensions/composition.md'(page) {
    const [city, fire, health] = await page.members('city', 'fire', 'health');
    await page.channels(city, ['opinions'], city);
    await page.channels(city, ['fire-opinions', 'health-opinions', 'applications', 'archive'], fire, health);
    await page.script('composition');
    for (const adviser of [fire, health]) {
      await adviser.send(`${adviser.member}-opinions`, 'In favour', {
        type: 'opinion',
        correlationId: 'B-17',
      });
    }
    await page.prints('health In favour');
    await page.shell('archive', { OWNER: page.given.CITY });
    await city.send('applications', 'A café');
    expect((await next(fire, 'archive')).text()).toBe('A café');
  },

  async 'docs/extensions/history.md'(page) {
    const [owner, reader] = await page.members('owner', 'reader');
    await page.channels(owner, ['notices'], reader);
    await owner.extensions.enable('notices', 'history');
    await owner.send('notices', 'Closed on Monday');
    await page.script('history.list');
    await page.prints('Closed on Monday');
    for (let times = 0; times < 2; times++)
      expect((await next(reader, 'notices')).text()).toBe('Closed on Monday');
    expect(await page.shell('history/replay')).toContain('Closed on Monday');
  },

  async 'docs/extensions/policy.md'(page) {
    const [city] = await page.members('city');
    await page.channels(city, ['claims', 'alerts']);
    await page.script('too-large');
    await expect(city.send('claims', { amount: 60_000 })).rejects.toThrow('Apply in person');
    expect(await page.shell('flood', { OWNER: page.given.CITY })).toContain('flood');
    const conditions = page.take('has(json.amount)').trim().split('\n');
    await city.extensions.enable('claims', 'policy', {
      namespaces: { i: 'urn:example:invoice' },
      rules: conditions.map((when, index) => ({ name: `rule-${index}`, when, action: 'hold' })),
    });
  },

  async 'docs/extensions/process.md'(page) {
    const [city, portal] = await page.members('city', 'portal', 'fire', 'health');
    await page.channels(city, ['applications', 'fire-opinions', 'health-opinions'], portal);
    await page.script('pattern');
    await portal.send('applications', 'A café', { type: 'application', correlationId: 'B-17' });
    expect(await page.shell('cases/B-17', { OWNER: page.given.CITY })).toContain('ask-fire');
    await page.script('partOf');
    expect(await all(portal.extensions.list(portal.mailbox))).toMatchObject([{ name: 'process' }]);
  },

  async 'docs/extensions/scheduling.md'(page) {
    const [owner, sender] = await page.members('owner', 'sender');
    await page.channels(owner, ['reminders'], owner, sender);
    await page.script('deliverAt');
    expect((await next(owner, 'reminders')).text()).toBe('Flood warning');
  },

  async 'docs/extensions/tracking.md'(page) {
    const [owner, ...readers] = await page.members('owner', 'fire', 'police', 'health', 'labour');
    await page.channels(owner, ['alerts'], ...readers);
    const variable = await page.script('tracking.attach', { friday: new Date(Date.now() + 86_400_000) });
    await page.prints('alerts');
    expect(await page.shell('timeline', { id: variable('id') })).toContain('"open"');
  },
};
