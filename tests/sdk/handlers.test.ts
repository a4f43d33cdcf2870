import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import type { Message } from '../../sdk/index.js';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { collect, gate, numbers, scene, untilEqual } from './scene.js';

const system = useSystem();

describe('a handler', () => {
  test.concurrent(
    'gets sends that were not awaited in order, one at a time, and returning acknowledges',
    async () => {
      const { reader, channel, sendAll, backlog } = await scene(system);
      const events: string[] = [];
      await reader.receive(channel, async (message) => {
        events.push(`start ${message.text()}`);
        await nextTurn();
        events.push(`end ${message.text()}`);
      });
      await sendAll(numbers(3000));
      await eventually(async () => expect((await backlog()).messages).toBe(0));
      expect(events).toEqual(numbers(3000).flatMap((number) => [`start ${number}`, `end ${number}`]));
    },
  );

  test.concurrent(
    'decodes strings, JSON values and other charsets, and gets bytes as they were at the send',
    async () => {
      const { owner, reader, channel } = await scene(system);
      const reused = Buffer.from([1, 2, 3]);
      void owner.send(channel, 'Café');
      void owner.send(channel, { applicant: 'Café Sol' });
      void owner.send(channel, Buffer.from('Café', 'latin1'), {
        contentType: 'text/plain; charset=iso-8859-1',
      });
      void owner.send(channel, reused);
      reused.fill(0);
      const seen: Message[] = [];
      await reader.receive(channel, (message) => seen.push(message));
      await eventually(() => expect(seen).toHaveLength(4));
      expect([seen[0].text(), seen[1].json(), seen[2].text(), [...seen[3].body]]).toEqual([
        'Café',
        { applicant: 'Café Sol' },
        'Café',
        [1, 2, 3],
      ]);
      expect(seen[1].contentType).toBe('application/json');
    },
  );

  test.concurrent('that throws is retried in place, and onError hears of it', async () => {
    const { reader, channel, sendAll } = await scene(system);
    await sendAll(['awkward', 'behind']);
    const [seen, errors]: unknown[][] = [[], []];
    const failure = new Error('The register is down');
    const handler = (message: Message) => {
      seen.push([message.text(), message.attempt]);
      if (message.text() === 'behind' || message.attempt === 3) return undefined;
      if (message.attempt === 1) throw failure;
      return Promise.reject(failure);
    };
    await reader.receive(channel, handler, { onError: (error) => errors.push(error) });
    await untilEqual(seen, [
      ['awkward', 1],
      ['awkward', 2],
      ['awkward', 3],
      ['behind', 1],
    ]);
    expect(errors).toEqual([failure, failure]);
  });

  test.concurrent('may throw anything at all, and the receiver goes on', async () => {
    const { reader, channel, sendAll } = await scene(system);
    await reader.subscriptions.set(channel, reader.member, { maxAttempts: 1 });
    const thrown = [undefined, '', Object.create(null), new Error(`\0\ud800${'long'.repeat(5000)}`)];
    await sendAll(numbers(thrown.length));
    await reader.receive(channel, (message) => {
      throw thrown[message.json<number>()];
    });
    await eventually(async () => {
      expect(await all(reader.deadLetters.list(channel, reader.member))).toHaveLength(thrown.length);
    });
  });

  test.concurrent('written in JavaScript may leave out the reason to retry or reject', async () => {
    const { reader, channel, sendAll } = await scene(system);
    await sendAll(['awkward']);
    await reader.receive(channel, (message) =>
      message.attempt === 1 ? message.retry(undefined as never) : message.reject(undefined as never),
    );
    await eventually(async () => {
      expect(await all(reader.deadLetters.list(channel, reader.member))).toMatchObject([{ attempts: 1 }]);
    });
  });

  test.concurrent('stops being retried once its message has expired', async () => {
    const { owner, reader, channel } = await scene(system);
    const handled: string[] = [];
    await reader.receive(channel, (message) => {
      if (message.text() === 'fleeting') throw new Error('Not now');
      handled.push(message.text());
    });
    const { id } = await owner.send(channel, 'fleeting', { expiresInSeconds: 1 });
    await owner.send(channel, 'behind');
    await untilEqual(handled, ['behind']);
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'expired' }]);
  });

  test.concurrent(
    'is refused without the right, and its receiver says so when the right is revoked',
    async () => {
      const { owner, reader, channel } = await scene(system);
      await expect(owner.receive(channel, () => {})).rejects.toMatchObject({
        name: 'QuaysideError',
        code: 'forbidden',
      });
      const errors: unknown[] = [];
      const receiver = await reader.receive(channel, () => {}, { onError: (error) => errors.push(error) });
      await owner.subscriptions.remove(channel, reader.member);
      expect(await receiver.closed).toMatchObject({ code: 'forbidden' });
      await untilEqual(errors, [await receiver.closed]);
    },
  );
});

describe('concurrency', () => {
  test.concurrent(
    'runs as many handlers at once as asked, and keeps order for each orderingKey',
    async () => {
      const { owner, reader, channel } = await scene(system);
      const keyOf = (number: number) => `case ${number % 5}`;
      await Promise.all(
        numbers(200).map((number) => owner.send(channel, number, { orderingKey: keyOf(number) })),
      );
      const done: number[] = [];
      const running: unknown[] = [];
      const snapshots: unknown[][] = [];
      const handler = async (message: Message) => {
        running.push(message.orderingKey);
        snapshots.push([...running]);
        for (let turn = 0; turn <= (message.sequence * 7) % 11; turn++) await nextTurn();
        running.splice(running.indexOf(message.orderingKey), 1);
        if (message.sequence === 13 && message.attempt === 1) throw new Error('Once more');
        done.push(message.json());
      };
      await reader.receive(channel, handler, { concurrency: 3 });
      await eventually(() => expect(done).toHaveLength(200));
      expect(Math.max(...snapshots.map(({ length }) => length))).toBe(3);
      expect(snapshots.filter((keys) => new Set(keys).size < keys.length)).toEqual([]);
      for (const key of numbers(5).map(keyOf)) {
        const hasKey = (number: number) => keyOf(number) === key;
        expect(done.filter(hasKey)).toEqual(numbers(200).filter(hasKey));
      }
    },
  );

  test.concurrent('lets other keys pass one that is blocked', async () => {
    const { owner, reader, channel } = await scene(system);
    for (const text of ['a1', 'a2', 'b1', 'b2']) await owner.send(channel, text, { orderingKey: text[0] });
    const blocked = gate();
    const done: string[] = [];
    const handler = async (message: Message) => {
      if (message.text() === 'a1') await blocked.opened;
      done.push(message.text());
    };
    await reader.receive(channel, handler, { concurrency: 2 });
    await untilEqual(done, ['b1', 'b2']);
    blocked.open();
    await untilEqual(done, ['b1', 'b2', 'a1', 'a2']);
  });
});

describe('several instances of one member', () => {
  test.concurrent.each(['the same gateway', 'another gateway'])(
    'one receives, and one on %s stands by and takes over',
    async (place) => {
      const { reader, channel, sendAll } = await scene(system);
      const url = place === 'the same gateway' ? system.url : (await system.addGateway()).url;
      const byFirst = await collect(reader, channel);
      await sendAll(['one']);
      await untilEqual(byFirst, ['one']);
      const byStandby = await collect(await system.connect(reader.member, url), channel);
      for (const text of ['two', 'three']) await sendAll([text]);
      await untilEqual(byFirst, ['one', 'two', 'three']);

      await reader.close();
      await sendAll(['four']);
      await untilEqual(byStandby, ['four']);
    },
  );
});
