import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { scene, untilEqual } from './scene.js';

const system = useSystem();

describe('a loop over messages', () => {
  test.concurrent(
    'acknowledges each message by asking for the next, so the one that it left at comes again',
    async () => {
      const { reader, channel, sendAll } = await scene(system);
      await sendAll(['one', 'two', 'three', 'four']);
      const seen: string[] = [];
      const readUpTo = async (last: string, isDone: boolean) => {
        for await (const message of reader.messages(channel)) {
          seen.push(message.text());
          if (message.text() !== last) continue;
          if (isDone) await message.acknowledge();
          break;
        }
      };
      await readUpTo('two', false);
      await readUpTo('three', true);
      await readUpTo('four', true);
      expect(seen).toEqual(['one', 'two', 'two', 'three', 'four']);
    },
  );

  test.concurrent('that throws leaves its message for the next receiver', async () => {
    const { reader, channel, sendAll, backlog } = await scene(system);
    const [{ id }] = await sendAll(['one']);
    const loop = async () => {
      for await (const message of reader.messages(channel))
        throw new Error(`Cannot handle ${message.text()}`);
    };
    await expect(loop()).rejects.toThrow('Cannot handle one');
    expect(await backlog()).toMatchObject({ messages: 1, blocking: { id } });
  });

  test.concurrent('ends when its signal aborts, with what it handled acknowledged', async () => {
    const { reader, channel, sendAll, backlog } = await scene(system);
    await sendAll(['one', 'two', 'three']);
    const stopping = new AbortController();
    const seen: string[] = [];
    for await (const message of reader.messages(channel, { signal: stopping.signal })) {
      if (seen.push(message.text()) === 2) stopping.abort();
    }
    expect(seen).toEqual(['one', 'two']);
    expect((await backlog()).messages).toBe(1);
    expect(await all(reader.messages(channel, { signal: stopping.signal }))).toEqual([]);
  });

  test.concurrent('that is waiting ends when the connection is closed', async () => {
    const { reader, channel, sendAll, backlog } = await scene(system);
    const messages = all(reader.messages(channel));
    await sendAll(['one']);
    await eventually(async () => expect((await backlog()).messages).toBe(0));
    await reader.close();
    expect(await messages).toHaveLength(1);
  });
});

describe('an AbortSignal', () => {
  test.concurrent('that has aborted keeps a call from being made', async () => {
    const { owner, reader, channel, sendAll } = await scene(system);
    const reason = new Error('Never mind');
    const signal = AbortSignal.abort(reason);
    await expect(owner.send(channel, 'unsent', { signal })).rejects.toBe(reason);
    await expect(owner.channels.destroy(channel, { signal })).rejects.toBe(reason);
    await expect(all(owner.channels.list({ signal }))).rejects.toBe(reason);
    await expect(reader.receive(channel, () => {}, { signal })).rejects.toBe(reason);
    expect(await sendAll(['first'])).toMatchObject([{ sequence: 1 }]);
  });

  test.concurrent('ends the wait for a verdict', async () => {
    const { owner, reader, channel } = await scene(system, { allowUnread: true });
    await owner.subscriptions.set(channel, reader.member, { right: 'write' });
    const { id } = await reader.send(channel, 'held');
    const waiting = reader.track(id, { waitSeconds: 60, signal: AbortSignal.timeout(100) });
    await expect(waiting).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test.concurrent('ends the wait for a send that a quota holds back', async () => {
    const { owner, channel, sendAll } = await scene(system);
    await system.admin.members.setQuotas(owner.member, { messagesPerSecond: 1 });
    const ahead = sendAll(['one', 'two']);
    const waiting = owner.send(channel, 'three', { signal: AbortSignal.timeout(100) });
    await expect(waiting).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(await ahead).toMatchObject([{ sequence: 1 }, { sequence: 2 }]);
  });

  test.concurrent('closes a receiver, whose other messages stay in the backlog', async () => {
    const { reader, channel, sendAll, backlog } = await scene(system);
    await sendAll(['one', 'two', 'three']);
    const stopping = new AbortController();
    const seen: string[] = [];
    const receiver = await reader.receive(
      channel,
      (message) => {
        seen.push(message.text());
        stopping.abort();
      },
      { signal: stopping.signal },
    );
    expect(await receiver.closed).toBeUndefined();
    await untilEqual(seen, ['one']);
    expect((await backlog()).messages).toBe(2);
  });
});
