import { describe, expect, test } from '@jest/globals';
import type { Notices } from '../../sdk/index.js';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { collect, numbers, scene, untilEqual } from './scene.js';

const system = useSystem();

describe('messages that travel together', () => {
  test.concurrent('each get their own outcome', async () => {
    const { owner, reader, channel } = await scene(system);
    const outcomes = await Promise.allSettled([
      owner.send(channel, 'one', { idempotencyKey: 'a' }),
      owner.send(channel, 'two'),
      owner.send(channel, 'one', { idempotencyKey: 'a' }),
      owner.send(channel, 'altered', { idempotencyKey: 'a' }),
      owner.send(channel, 'faulty', { type: '' }),
      owner.send(channel, 'three', { idempotencyKey: 'b' }),
    ]);
    expect(outcomes).toMatchObject([
      { value: { sequence: 1 } },
      { value: { sequence: 2 } },
      { value: { sequence: 1 } },
      { reason: { code: 'idempotency_conflict' } },
      { reason: { code: 'invalid_request' } },
      { value: { sequence: 3 } },
    ]);
    await untilEqual(await collect(reader, channel), ['one', 'two', 'three']);
  });

  test.concurrent('each meet their own fate', async () => {
    const { owner, reader, channel, backlog } = await scene(system);
    const fates = [
      'acknowledged',
      'expired',
      'withdrawn',
      'acknowledged',
      'dead-lettered',
      'expired',
      'acknowledged',
    ];
    const sent = await Promise.all(
      fates.map((fate, index) =>
        owner.send(channel, fate, { expiresInSeconds: fate === 'expired' ? index / 5 : 600 }),
      ),
    );
    await owner.withdraw(sent[2].id);
    await eventually(async () => expect((await backlog()).messages).toBe(4));
    await reader.receive(channel, (message) => message.text() === 'acknowledged' || message.reject('No'));
    await eventually(async () => expect((await backlog()).messages).toBe(0));
    const tracked = await Promise.all(sent.map(({ id }) => owner.track(id)));
    expect(tracked.map(({ recipients }) => recipients[0].status)).toEqual(fates);
  });

  test.concurrent('are held, listed and released in order by the thousand', async () => {
    const { owner, reader: writer, channel } = await scene(system);
    await owner.subscriptions.set(channel, writer.member, { right: 'write' });
    await owner.subscriptions.set(channel, owner.member);
    const sent = await Promise.all(numbers(1200).map((number) => writer.send(channel, number)));
    expect((await all(owner.held.list(channel))).map(({ id }) => id)).toEqual(sent.map(({ id }) => id));
    await owner.held.reject(channel, sent[600].id);
    expect(await owner.held.approveMany(channel, { all: true })).toEqual({ count: 1199 });
    await untilEqual(await collect(owner, channel), numbers(1200).toSpliced(600, 1).map(String));
    expect(await writer.track(sent[601].id)).toMatchObject({ status: 'published', sequence: 601 });
  });

  test.concurrent('are redriven together, and tracked one by one', async () => {
    const { owner, reader, channel, sendAll, backlog } = await scene(system);
    const sent = await sendAll(numbers(6));
    const done: number[] = [];
    await reader.receive(channel, (message) =>
      message.redriven && message.json() !== 3 ? done.push(message.json()) : message.reject('Not now'),
    );
    await eventually(async () => expect((await backlog()).messages).toBe(0));
    await reader.deadLetters.redrive(channel, reader.member, { ids: sent.slice(1).map(({ id }) => id) });
    await untilEqual(done, [1, 2, 4, 5]);
    await eventually(async () => expect((await backlog()).messages).toBe(0));
    const tracked = await Promise.all(sent.map(({ id }) => owner.track(id)));
    expect(tracked.map(({ recipients }) => recipients[0].status)).toEqual(
      numbers(6).map((number) => (number % 3 === 0 ? 'dead-lettered' : 'acknowledged')),
    );
  });

  test.concurrent('are counted in one notice, which names the first hundred', async () => {
    const { owner, reader, channel, sendAll } = await scene(system);
    const sent = await sendAll(numbers(2500));
    await owner.subscriptions.remove(channel, reader.member, { force: true });
    const notice = (await owner.messages(owner.mailbox).next()).value!;
    expect(notice.json<Notices['quayside.message.undelivered']>()).toMatchObject({
      count: 2500,
      ids: sent.slice(0, 100).map(({ id }) => id),
    });
  });
});
