import { expect, test } from '@jest/globals';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { collect, gate, numbers, scene, untilEqual, useConnections } from './scene.js';

const connect = useConnections();
const system = useSystem();

test('sends beyond maxBufferedBytes fail at once, until earlier ones are answered', async () => {
  const { owner, reader, channel } = await scene(system);
  const sender = await connect({ url: system.url, member: owner.member, password, maxBufferedBytes: 25_000 });
  const bodies = ['a', 'b', 'c'].map((letter) => letter.repeat(10_000));
  const [first, second, third] = bodies.map((body) => sender.send(channel, body));
  await expect(third).rejects.toMatchObject({ code: 'buffer_full', retryable: true });
  await Promise.all([first, second]);
  await sender.send(channel, bodies[2]);
  await untilEqual(await collect(reader, channel), bodies);
});

test('a lone message larger than maxBufferedBytes is still sent', async () => {
  const { owner, channel } = await scene(system);
  const sender = await connect({ url: system.url, member: owner.member, password, maxBufferedBytes: 1000 });
  expect(await sender.send(channel, Buffer.alloc(5000))).toMatchObject({ status: 'published' });
});

test('a slow receiver leaves the backlog with the gateway, where it can still be withdrawn', async () => {
  const { owner, reader, channel, sendAll } = await scene(system);
  const sent = await sendAll(numbers(1000));
  const slow = gate();
  const seen: number[] = [];
  await reader.receive(channel, (message) => seen.push(message.json()) && slow.opened);
  await untilEqual(seen, [0]);
  expect((await owner.withdraw(sent[50].id)).recipients).toMatchObject([{ status: 'withdrawn' }]);
  slow.open();
  await untilEqual(seen, numbers(1000).toSpliced(50, 1));
});

test('a receiver takes only a few megabytes ahead, however many handlers it has', async () => {
  const { owner, reader, channel, sendAll, backlog } = await scene(system);
  const sent = await sendAll(Array(12).fill(Buffer.alloc(1024 * 1024)));
  const slow = gate();
  let started = 0;
  await reader.receive(channel, () => ++started && slow.opened, { concurrency: 100 });
  await eventually(() => expect(started).toBeGreaterThan(2));
  expect((await owner.withdraw(sent[7].id)).recipients).toMatchObject([{ status: 'withdrawn' }]);
  slow.open();
  await eventually(async () => expect((await backlog()).messages).toBe(0));
  expect(started).toBe(11);
});
