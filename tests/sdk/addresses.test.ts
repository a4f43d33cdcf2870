import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { numbers, scene, useConnections } from './scene.js';

const connect = useConnections();
const system = useSystem();

describe('a list of addresses', () => {
  test('is tried in turn, and connecting fails at once if no gateway answers', async () => {
    const stopped = await system.addGateway();
    await stopped.stop();
    const gateway = await connect({ url: [stopped.url, system.url], member: 'admin', password });
    expect(await gateway.members.get('admin')).toMatchObject({ role: 'administrator' });
    const unreachable = { code: 'unavailable', retryable: true };
    await expect(connect({ url: [stopped.url], member: 'admin', password })).rejects.toMatchObject(
      unreachable,
    );
    await expect(connect({ url: stopped.url, token: 'any' })).rejects.toMatchObject(unreachable);
  });

  test('passes over an address that accepts connections and never answers', async () => {
    const silent = createServer(() => {}).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    // A timeout that nothing refers to would be collected, and never fire.
    setFlagsFromString('--expose-gc');
    silent.once('request', () => runInNewContext('gc')());
    try {
      const url = [`http://127.0.0.1:${(silent.address() as AddressInfo).port}`, system.url];
      expect((await connect({ url, member: 'admin', password })).member).toBe('admin');
    } finally {
      silent.close().closeAllConnections();
    }
  });

  test('carries sends, receivers and calls over to the next gateway when one stops', async () => {
    const { owner, reader, channel } = await scene(system);
    const leaving = await system.addGateway();
    const url = [leaving.url, system.url];
    const [sender, receiver] = await Promise.all(
      [owner, reader].map(({ member }) => system.connect(member, url)),
    );
    const seen = new Set<number>();
    await receiver.receive(channel, (message) => seen.add(message.json()));
    const sendFrom = (first: number) =>
      Promise.all(numbers(100).map((index) => sender.send(channel, first + index)));

    const sent = await sendFrom(0);
    const [during] = await Promise.all([sendFrom(100), leaving.stop()]);
    sent.push(...during, ...(await sendFrom(200)));
    expect(sent.map(({ sequence }) => sequence! - 1)).toEqual(numbers(300));
    await eventually(() => expect([...seen]).toEqual(numbers(300)));
    expect(await sender.channels.update(channel, { description: 'Moved' })).toMatchObject({
      description: 'Moved',
    });
  });
});

test('with no gateway left, a send fails after timeoutMs, and later ones flow when one is back', async () => {
  const { owner, channel } = await scene(system);
  const only = await system.addGateway();
  const sender = await connect({ url: only.url, member: owner.member, password, timeoutMs: 500 });
  await only.stop();
  await expect(sender.send(channel, 'lost')).rejects.toMatchObject({ code: 'unavailable' });
  await system.addGateway({ QUAYSIDE_PORT: new URL(only.url).port });
  expect(await eventually(() => sender.send(channel, 'again'))).toMatchObject({ status: 'published' });
});

test('a name that is empty or made of dots never turns a call into another', async () => {
  const { owner, channel } = await scene(system);
  for (const name of ['..', '.', '']) {
    await expect(owner.subscriptions.remove(channel, name)).rejects.toMatchObject({
      code: 'invalid_request',
    });
    await expect(owner.members.get(name)).rejects.toMatchObject({ code: 'invalid_request' });
  }
  expect(await owner.channels.get(channel)).toMatchObject({ name: channel });
});
