import { describe, expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { collect, expectArrival, noticesOfType, numerals } from '../faults/scene.js';
import { expectProblem, HttpClient } from '../http/client.js';
import { password } from '../support/system.js';
import { answer, useEndpoints } from '../support/endpoint.js';
import { all, eventually } from '../support/waiting.js';
import { useRouterScene } from './router-scene.js';

const { system, routerWith } = useRouterScene();
const startEndpoint = useEndpoints();
const forbidden = { code: 'forbidden' };

describe('a message that matches nothing', () => {
  test('is kept with the reason, and routed with its attachments once a service has announced', async () => {
    const { owner, consumer, services, channel, start, send } = await routerWith([{}]);
    const [told, ownerTold] = await Promise.all([consumer, owner].map((one) => collect(one, one.mailbox)));
    const attachments = [{ name: 'form.txt', data: 'signed' }];
    const { id } = await send('burial', Buffer.from([0, 255]), { attachments, idempotencyKey: 'b-1' });
    await send('pension');

    const reason = 'No service has announced the type burial';
    await eventually(() =>
      expect(noticesOfType(told, 'quayside.router.dead-lettered')).toMatchObject([
        { id, channel, reason },
        {},
      ]),
    );
    expect(await all(owner.router.deadLetters(channel))).toMatchObject([
      { id, reason, size: 2, sender: consumer.member },
      {},
    ]);
    expect((await owner.router.deadLetter(channel, id)).body).toEqual(Buffer.from([0, 255]));

    const received = await start(services[0], { type: 'burial' });
    expect(await owner.router.redrive(channel, { all: true })).toEqual({ count: 1, remaining: 1 });
    await eventually(() =>
      expect(received).toMatchObject([{ sender: consumer.member, marks: { via: { id } } }]),
    );
    expect([received[0].body, await received[0].readAttachment(0)]).toEqual([
      Buffer.from([0, 255]),
      Buffer.from('signed'),
    ]);
    expect(await all(consumer.router.search(channel, { id }))).toMatchObject([
      { status: 'dead-lettered', reason },
      { status: 'routed', service: services[0].member },
    ]);
    expect(noticesOfType(ownerTold, 'quayside.router.dead-lettered')).toMatchObject([{ id }]);
  });

  test('is routed once and in order, though several redrives run together', async () => {
    const { owner, services, channel, start, send } = await routerWith([{}]);
    await Promise.all(numerals(300).map((body) => send('claim', body)));
    const received = await start(services[0], {});
    const results = await Promise.all([1, 2, 3].map(() => owner.router.redrive(channel, { all: true })));
    expect(results.reduce((sum, { count }) => sum + count, 0)).toBe(300);
    await send('claim', '300');
    await expectArrival(received, numerals(301));
  });

  test('can be answered after a redrive if it is a decoupled request, or fails when it is discarded', async () => {
    const { owner, consumer, services, channel, control } = await routerWith([{}]);
    const mail = await collect(consumer, consumer.mailbox);
    const answered = await consumer.ask(channel, 'ping', { type: 'query' });
    const failed = await consumer.ask(channel, 'ping', { type: 'other' });
    await services[0].router.announce(control, { rules: [{ type: 'query' }] });
    await services[0].serve(services[0].mailbox, () => 'pong');
    await owner.router.redrive(channel, { all: true });
    await owner.router.discard(channel, { all: true, reason: 'Unknown' });
    const replyTo = ({ id }) => mail.find(({ reply }) => reply?.to === id);
    await eventually(() =>
      expect([replyTo(answered)?.text(), replyTo(failed)?.reply?.isError]).toEqual(['pong', true]),
    );
  });

  test('keeps its body if the owner had to approve it first', async () => {
    const { owner, channel, send } = await routerWith([]);
    await owner.channels.update(channel, { moderation: 'owner' });
    const { id } = await send('claim', 'approved');
    await owner.held.approve(channel, id);
    await eventually(async () =>
      expect((await owner.router.deadLetter(channel, id)).text()).toBe('approved'),
    );
  });

  test('ends when it is discarded, expires or loses its channel, and its sender is told', async () => {
    const { owner, consumer, channel, send } = await routerWith([]);
    const mail = await collect(consumer, consumer.mailbox);
    const ends = () => noticesOfType(mail, 'quayside.message.undelivered');
    const [discarded, expiring, orphan] = [
      await send('a'),
      await send('b', '', { expiresInSeconds: 2 }),
      await send('c'),
    ];
    expect(await owner.router.discard(channel, { ids: [discarded.id], reason: 'Unknown' })).toEqual({
      count: 1,
    });
    await eventually(() => expect(ends()).toHaveLength(2), 25_000);
    expect(await all(owner.router.deadLetters(channel))).toMatchObject([{ id: orphan.id }]);
    await expect(owner.channels.destroy(channel)).rejects.toMatchObject({ code: 'undelivered_messages' });
    await owner.channels.destroy(channel, { force: true });
    await eventually(() => expect(ends()).toHaveLength(3), 25_000);
    expect(ends()).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ ids: [discarded.id], status: 'discarded', reason: 'Unknown' }),
        expect.objectContaining({ ids: [expiring.id], status: 'expired' }),
        expect.objectContaining({ ids: [orphan.id], reason: 'The channel was destroyed' }),
      ]),
    );
  }, 60_000);

  test('shows its body to the owner alone, and its record to no other member than its sender', async () => {
    const { consumer, services, channel, send } = await routerWith([{}]);
    const { id } = await send('claim');
    expect(await all(system.admin.router.deadLetters(channel))).toMatchObject([{ id }]);
    await expect(system.admin.router.deadLetter(channel, id)).rejects.toMatchObject(forbidden);
    for (const { router } of [consumer, services[0]]) {
      await expect(router.deadLetter(channel, id)).rejects.toMatchObject(forbidden);
      await expect(all(router.deadLetters(channel))).rejects.toMatchObject(forbidden);
      await expect(all(router.search(channel))).rejects.toMatchObject(forbidden);
      await expect(router.redrive(channel, { all: true })).rejects.toMatchObject(forbidden);
      await expect(router.discard(channel, { all: true, reason: 'Mine' })).rejects.toMatchObject(forbidden);
    }
    expect(await all(services[0].router.search(channel, { id }))).toEqual([]);
  });
});

describe('a synchronous request', () => {
  const options = { type: 'query', timeoutMs: 20_000 };

  test('is answered by its service, and fails while that is down or none matches', async () => {
    const { owner, consumer, services, channel, control } = await routerWith([{}]);
    const ask = () => consumer.request(channel, 'ping', options);
    await expect(ask()).rejects.toMatchObject({
      code: 'dead_lettered',
      message: expect.stringContaining('type query'),
    });
    expect(await all(owner.router.deadLetters(channel))).toEqual([]);

    await services[0].router.announce(control, { synchronous: true, rules: [{ type: 'query' }] });
    await expect(ask()).rejects.toMatchObject({ code: 'no_provider' });
    const served: string[] = [];
    await services[0].serve(services[0].mailbox, (request) => `${request.text()} ${served.push(request.id)}`);
    expect((await ask()).text()).toBe('ping 1');
  });

  test('waits for an asynchronous service that is down', async () => {
    const { owner, consumer, services, channel, control } = await routerWith([{}]);
    await services[0].router.announce(control, { rules: [{ type: 'query' }] });
    const asked = consumer.request(channel, 'ping', options);
    await eventually(async () => {
      const { backlog } = await services[0].subscriptions.status(
        `@${services[0].member}`,
        services[0].member,
      );
      expect(backlog).toMatchObject({ messages: 1 });
    });
    await services[0].serve(services[0].mailbox, () => 'pong');
    expect((await asked).text()).toBe('pong');
    expect(await all(owner.router.search(channel))).toMatchObject([{ status: 'routed' }]);
  });
});

test('a service that announces a webhook gets its messages there, and answers in the response', async () => {
  const { owner, consumer, services, channel, control, send } = await routerWith([{}]);
  const endpoint = await startEndpoint((call) => answer(call, 200, { 'content-type': 'text/plain' }, 'pong'));
  await services[0].router.announce(control, { reach: 'webhook', rules: [{}] });
  expect(await all(owner.router.services(channel))).toMatchObject([{ reach: 'webhook', hasWebhook: false }]);
  await send('claim');

  const announcement = { synchronous: true, rules: [{}], webhook: { url: endpoint.url } };
  const { webhook } = await services[0].router.announce(control, announcement);
  expect(webhook?.secret).toMatch(/^whsec_/);
  expect(await all(owner.router.services(channel))).toMatchObject([{ reach: 'webhook', hasWebhook: true }]);
  expect((await consumer.request(channel, 'ping', { timeoutMs: 20_000 })).text()).toBe('pong');
  expect(endpoint.texts).toEqual(['claim', 'ping']);
});

test('one call announces rules and a webhook, whose secrets get into no message or record', async () => {
  const { owner, services, channel, control, send } = await routerWith([{ types: ['claim'] }]);
  for (const extension of ['history', 'audit']) await owner.extensions.enable(control, extension, {});
  await owner.subscriptions.set(control, owner.member);
  const endpoint = await startEndpoint();
  const service = await new HttpClient(system.url).as(services[0].member, password);
  const announce = (json: object, to = control) =>
    service.call('POST', `/v1/channels/${to}/announcements`, {
      json: { rules: [{ type: 'claim' }], ...json },
    });
  const webhook = { url: endpoint.url, bearerToken: 'sesame' };

  expectProblem(await announce({ webhook }, channel), 403, 'may not write');
  expectProblem(await announce({ webhook }, `@${owner.member}`), 404, 'is not the control channel');
  expectProblem(await announce({ webhook: { url: 'ftp://example.org' } }), 400, 'url');
  expectProblem(await announce({ webhook, rules: [{ type: 'other' }] }), 422, 'beyond');
  expect(await all(owner.router.services(channel))).toEqual([]);
  expectProblem(await service.call('GET', '/v1/mailbox/webhook'), 404, 'no webhook');

  const { status, json } = await announce({ webhook });
  expect([status, json.status]).toEqual([201, 'published']);
  await send('claim');
  const { body, headers } = await endpoint.call(1);
  new Webhook(json.webhook.secret).verify(body, headers, { jsonParse: false });
  expect(headers.authorization).toBe('Bearer sesame');
  expect((await announce({ webhook })).json.webhook.secret).toBeUndefined();
  const announced = { rules: [{ type: 'claim' }], reach: 'webhook' };
  expect((await all(owner.history.list(control))).map((past) => past.json())).toEqual([announced, announced]);
  const actions = JSON.stringify(await all(system.admin.audit.actions()));
  expect(actions).toContain('"announce"');
  expect(actions).not.toMatch(/sesame|whsec_/);

  await announce({ webhook: null });
  expect(await all(owner.router.services(channel))).toMatchObject([{ reach: 'mailbox', hasWebhook: false }]);
});

test('a service announces and receives, and the owner redrives, over plain HTTP', async () => {
  const scene = await routerWith([{ types: ['claim.*'] }]);
  const [owner, consumer, service] = await Promise.all(
    [scene.owner, scene.consumer, scene.services[0]].map(({ member }) =>
      new HttpClient(system.url).as(member, password),
    ),
  );
  const channel = `/v1/channels/${scene.channel}`;
  const announce = (type: string) =>
    service.call('POST', `/v1/channels/${scene.control}/messages`, {
      json: { rules: [{ type, when: 'json.amount > 1' }] },
    });
  await consumer.call('POST', `${channel}/messages`, {
    json: { amount: 5 },
    headers: { 'quayside-type': 'claim.filed' },
  });

  expect(await announce('pension')).toMatchObject({
    status: 422,
    json: { rejectedBy: 'router', errors: [{ field: 'rules.0.type' }] },
  });
  expect(await announce('claim.filed')).toMatchObject({ status: 201 });
  const redrive = (json: object) => owner.call('POST', `${channel}/router/dead-letters/redrive`, { json });
  expect(await redrive({})).toMatchObject({ status: 400 });
  expect((await redrive({ all: true })).json).toEqual({ count: 1, remaining: 0 });
  const { json } = await service.call('POST', '/v1/mailbox/receive', { json: { waitSeconds: 20 } });
  expect(json.messages).toMatchObject([{ type: 'claim.filed', body: '{"amount":5}' }]);
});
