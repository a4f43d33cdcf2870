import { afterEach, expect, test } from '@jest/globals';
import { answer, type Endpoint, useEndpoints } from '../../support/endpoint.js';
import { System } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { attemptsOf, untilDelivered } from './scene.js';

const listen = useEndpoints();
let system: System;
afterEach(() => system.stop());

/** A system of its own, with a reader whose mailbox has a webhook. */
async function start(handle?: Endpoint['handle']) {
  system = new System();
  await system.start();
  const [reader, endpoint] = await Promise.all([system.member('reader'), listen(handle)]);
  await reader.webhooks.set(reader.mailbox, { url: endpoint.url });
  return { reader, endpoint, mailbox: `@${reader.member}` };
}

async function restart(overrides: Record<string, string>) {
  await system.gateways[0].stop();
  await system.addGateway({ QUAYSIDE_PORT: new URL(system.url).port, ...overrides });
}

test('a stopping gateway finishes its request, and another goes on by itself, in order', async () => {
  const { reader, endpoint, mailbox } = await start((call, index) => index > 0 && answer(call, 204));
  await Promise.all(['one', 'two', 'three'].map((text) => system.admin.send(reader.mailbox, text)));
  const underWay = await endpoint.call(1);
  const other = await system.addGateway();
  const stopped = system.gateways[0].stop();
  answer(underWay, 204);
  await stopped;
  await untilDelivered(await system.connect(reader.member, other.url), mailbox);
  expect(endpoint.texts).toEqual(['one', 'two', 'three']);
});

test('a change made on one gateway is in force on the one that delivers', async () => {
  const { reader, endpoint, mailbox } = await start();
  await system.admin.send(reader.mailbox, 'before');
  await untilDelivered(reader, mailbox);
  const elsewhere = await system.connect(reader.member, (await system.addGateway()).url);
  const moved = await listen();
  await elsewhere.webhooks.set(reader.mailbox, { url: moved.url });
  await system.admin.send(reader.mailbox, 'after');
  expect((await moved.call(1)).headers['quayside-redelivered']).toBe('false');
  expect([endpoint.texts, moved.texts]).toEqual([['before'], ['after']]);
});

test('an address that is no longer listed is refused, when it is dialled and when it is set', async () => {
  const { reader, endpoint, mailbox } = await start();
  await restart({ QUAYSIDE_OUTBOUND_ALLOW: '' });
  await system.admin.send(reader.mailbox, 'kept');
  expect((await attemptsOf(reader, mailbox, 1))[0].error).toContain('QUAYSIDE_OUTBOUND_ALLOW');
  await expect(reader.webhooks.set(mailbox, { url: endpoint.url })).rejects.toThrow(
    'QUAYSIDE_OUTBOUND_ALLOW',
  );
  expect(endpoint.calls).toEqual([]);
  const headers = { authorization: `Basic ${btoa(`admin:${system.environment.QUAYSIDE_ADMIN_PASSWORD}`)}` };
  await eventually(async () => {
    const metrics = await fetch(`${system.url}/metrics`, { headers });
    expect(await metrics.text()).toContain('quayside_failing_webhooks 1');
  });
});

test('under another secret key a webhook fails visibly, and loses nothing until it is attached anew', async () => {
  const { reader, endpoint, mailbox } = await start();
  await restart({ QUAYSIDE_SECRET_KEY: 'another key of at least 32 characters' });
  await system.admin.send(reader.mailbox, 'kept');
  expect((await attemptsOf(reader, mailbox, 1))[0].error).toContain('QUAYSIDE_SECRET_KEY');
  await reader.webhooks.remove(mailbox);
  await reader.webhooks.set(mailbox, { url: endpoint.url });
  expect((await endpoint.call(1)).body.toString()).toBe('kept');
});
