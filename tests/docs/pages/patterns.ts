import { readFile } from 'node:fs/promises';
import * as http from 'node:http';
import { expect, jest } from '@jest/globals';
import { portChooser } from '../../../cli/launcher/ports.js';
import { answer, Endpoint } from '../../support/endpoint.js';
import { eventually } from '../../support/waiting.js';
import { next, type Walks } from '../page.js';
import { runShell } from '../running.js';

const atom = 'xmlns="http://www.w3.org/2005/Atom"';
const entry = (id: number) =>
  `<entry ${atom}><id>urn:move:${id}</id><title>Move ${id}</title><updated>2027-01-01T00:00:00Z</updated></entry>`;

export const patterns: Walks = {
  async 'docs/patterns/cloudevents.md'(page) {
    const [publisher, subscriber] = await page.members('publisher', 'subscriber');
    await page.channels(publisher, ['moves'], subscriber);
    await page.shell('ce-specversion');
    await page.script('fromCloudEvent');
    for (const id of [17, 18, 19]) await page.prints(`id: '${id}'`);
    await subscriber.close();
    await publisher.send('moves', { town: 'Tromsø' });
    expect(await page.shell('cloudevents')).toContain('"specversion":"1.0"');
  },

  async 'docs/patterns/feeds.md'(page) {
    const [publisher, subscriber] = await page.members('publisher', 'subscriber');
    await page.channels(publisher, ['moves'], subscriber);
    await publisher.extensions.enable('moves', 'history');
    await publisher.send('moves', 'To Bergen');
    expect(await page.shell('moves/feed')).toContain('To Bergen');
    await next(subscriber, 'moves');

    page.files({ 'entry.xml': entry(1) });
    await page.shell('@entry.xml');
    page.files({ 'entry.xml': entry(2) });
    await page.script('feeds.post', { readFile });
    const feed = `<feed ${atom}><id>urn:moves</id>${entry(3)}</feed>`;
    const site = await new Endpoint((call) =>
      answer(call, 200, { 'content-type': 'application/atom+xml' }, feed),
    ).start();
    page.atEnd(() => site.stop());
    await page.shell('polled-feed', { FEED: site.url });
    await page.script('feeds.poll', { url: site.url, bearerToken: 'token' });
    for (const id of [1, 2, 3]) expect((await next(subscriber, 'moves')).text()).toContain(`Move ${id}`);
  },

  async 'docs/patterns/request-reply.md'(page) {
    const [licensing, fire] = await page.members('licensing', 'fire');
    await page.channels(licensing, ['inspections', 'opinions', 'records', 'questions'], fire);
    const asked = async () => {
      await licensing.ask('questions', 'Site 17?');
      return next(fire, 'questions');
    };
    expect((await page.script('fire.serve'))('reply').json()).toEqual({ compliant: true });
    expect(await page.shell('timeoutSeconds')).toContain('compliant');
    const { id } = await asked();
    // The two commands are alternatives.
    const [reply, error] = page.take('$ID/reply').trim().split('\n');
    await runShell(reply, { ...page.texts, ID: id });
    await runShell(error, { ...page.texts, ID: (await asked()).id });
    for (const text of ['Compliant', 'No such site'])
      expect((await next(licensing, licensing.mailbox)).text()).toBe(text);

    // The reply that a later example answers.
    const request = await asked();
    await fire.reply(request, { done: 0.1 }, { interim: true });
    const progress = await next(licensing, licensing.mailbox);

    const save = jest.fn();
    const cases = { save, load: () => eventually(() => save.mock.calls[0][0]) };
    const record = jest.fn();
    await page.script('licensing.ask', { application: {}, cases, record, reasons: Buffer.from('Safe') });
    await eventually(() => expect(record).toHaveBeenCalledWith('case-17', 'In favour'));

    await page.script('interim', { request, progress });
    expect((await next(fire, fire.mailbox)).text()).toBe('Please include the cellar');

    await fire.serve('records', () => 'None');
    expect((await page.script('gather'))('replies')).toHaveLength(1);
  },

  async 'docs/patterns/router.md'(page) {
    const [, payments] = await page.members('owner', 'payments', 'partner');
    await page.script('router.announce');
    await page.prints('partner { amount: 800 }');
    await payments.close();
    expect(await page.shell('router/explain')).toContain('{\\"amount\\": 800}');

    const service = await new Endpoint().start();
    page.atEnd(() => service.stop());
    page.replacements['https://payments.example/claims'] = service.url;
    expect(await page.shell('announcements')).toContain('"secret"');
    const given = { rules: [{ type: 'claim.paid' }], url: service.url, bearerToken: 'sesame' };
    const announced = await page.script('webhook', {
      ...given,
      payments: await page.system.connect('payments'),
    });
    expect(announced('webhook').url).toBe(service.url);
  },

  async 'docs/patterns/topics.md'(page) {
    const [owner, city] = await page.members('owner', 'city');
    await page.channels(owner, ['moves'], city);
    await page.script('imposedFilter');
    const move = { person: 1003, name: 'Withheld', address: { town: 'Leeds', postcode: 'LS1 5HD' } };
    await owner.send('moves', move, { type: 'move.permanent' });
    await page.prints('{"person":1003,"address":{"postcode":"LS1 5HD"}}');
    expect(await page.shell('imposedFilter')).toContain('move.permanent');
  },

  async 'docs/patterns/webhooks.md'(page) {
    const [licensing, gateway] = await page.members('licensing', 'fire');
    await page.channels(licensing, ['applications'], gateway);
    page.replacements['9000'] = String(await portChooser()());
    const secret = (await page.script('webhooks.set', { gateway }))('secret');
    await page.shell('/webhook');
    const createServer = (listener: http.RequestListener) => {
      const server = http.createServer(listener);
      page.atEnd(() => server.close().closeAllConnections());
      return server;
    };
    await page.script('createServer', { secret }, { 'node:http': { createServer } });
    await licensing.send('applications', 'A café');
    await page.prints('licensing A café');
    expect((await page.script('rotateSecret', { gateway }))('secret')).not.toBe(secret);
    page.skip('QUAYSIDE_OUTBOUND_ALLOW', "A gateway's setting");
  },
};
