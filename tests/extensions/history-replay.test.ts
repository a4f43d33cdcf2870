import { expect, jest, test } from '@jest/globals';
import { connect } from 'amqplib';
import { collect, expectArrival, noticesOfType, numerals, useScenes } from '../faults/scene.js';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { channelWith } from './kept-channel.js';

jest.setTimeout(90_000);
const system = useSystem();
const startScene = useScenes();

test('a replay reaches its reader alone, in order and marked, and does not enter the history', async () => {
  const { owner, reader, channel } = await channelWith(system, 'history');
  const other = await system.member('other');
  await owner.subscriptions.set(channel, other.member);
  const [received, othersReceived] = [await collect(reader, channel), await collect(other, channel)];
  const sent = await Promise.all(numerals(5).map((text) => owner.send(channel, text)));

  expect(await reader.history.replay(channel, { from: 3 })).toEqual({
    status: 'finished',
    from: 3,
    through: 5,
    queued: 3,
  });
  await expectArrival(received, [...numerals(5), ...numerals(3, 2)]);
  expect(received.slice(5)).toMatchObject(
    sent.slice(2).map(({ id, sequence }) => ({ id, sender: owner.member, marks: { replayOf: sequence } })),
  );
  await owner.send(channel, 'live');
  await expectArrival(othersReceived, [...numerals(5), 'live']);
  expect((await all(reader.history.list(channel))).map((message) => message.text())).toEqual([
    ...numerals(5),
    'live',
  ]);
});

test("what becomes of a replayed copy is not the sender's concern", async () => {
  const { owner, reader, channel } = await channelWith(system, 'history');
  const notices = await collect(owner, owner.mailbox);
  const { id } = await owner.send(channel, 'once');
  const receiver = await reader.receive(
    channel,
    (message) => message.marks?.replayOf && message.reject('Had it'),
  );
  await reader.history.replay(channel);
  await eventually(async () =>
    expect(await all(reader.deadLetters.list(channel, reader.member))).toHaveLength(1),
  );
  await receiver.close();
  expect(await reader.history.replay(channel)).toMatchObject({ status: 'finished', queued: 1 });
  await eventually(async () =>
    expect((await owner.subscriptions.status(channel, reader.member)).backlog.messages).toBe(1),
  );
  const later = await owner.send(channel, 'never read');
  await owner.subscriptions.remove(channel, reader.member, { force: true });

  expect(await owner.track(id)).toMatchObject({ sequence: 1, recipients: [{ status: 'acknowledged' }] });
  await eventually(() =>
    expect(noticesOfType(notices, 'quayside.message.undelivered')).toMatchObject([
      { count: 1, ids: [later.id] },
    ]),
  );
});

test('a replayed message keeps its attachments when the history closes, and can still be withdrawn', async () => {
  const { owner, channel } = await channelWith(system, 'history', { allowEarlier: true });
  const regretted = await owner.send(channel, 'regretted');
  await owner.send(channel, 'wanted', { attachments: [{ name: 'plan', data: 'a plan' }] });
  const late = await system.member('latecomer');
  await owner.subscriptions.set(channel, late.member);
  await late.history.replay(channel);
  await eventually(async () =>
    expect((await owner.subscriptions.status(channel, late.member)).backlog.messages).toBe(2),
  );
  await owner.withdraw(regretted.id);
  await owner.extensions.disable(channel, 'history');

  const received = await collect(late, channel);
  await expectArrival(received, ['wanted']);
  expect(String(await received[0].readAttachment(0))).toBe('a plan');
});

test('a replay waits for its reader, within the cap on its backlog, and can be stopped', async () => {
  const { owner, channel } = await channelWith(system, 'history', { allowEarlier: true });
  await Promise.all(numerals(30).map((text) => owner.send(channel, text)));
  const late = await system.member('latecomer');
  await owner.subscriptions.set(channel, late.member, { maxBacklog: 20 });

  expect(await late.history.replay(channel)).toMatchObject({ status: 'running', queued: 10 });
  await expect(late.history.replay(channel)).rejects.toMatchObject({ code: 'conflict' });
  await late.history.stopReplay(channel);
  expect(await late.history.replayStatus(channel)).toMatchObject({ status: 'stopped', queued: 10 });
  await late.history.replay(channel, { from: 11 });
  await expectArrival(await collect(late, channel), numerals(30));
});

test('a long replay goes on where it was when its gateway was killed', async () => {
  const scene = await startScene();
  const { owner } = await scene.cast();
  await owner.subscriptions.remove(scene.channel, 'reader');
  await owner.extensions.enable(scene.channel, 'history', { allowEarlier: true });
  const bodies = numerals(12_000);
  for (let from = 0; from < bodies.length; from += 2000)
    await Promise.all(bodies.slice(from, from + 2000).map((text) => owner.send(scene.channel, text)));
  await owner.subscriptions.set(scene.channel, 'reader');
  const { history } = await scene.connect('reader');
  await history.replay(scene.channel);
  await eventually(async () =>
    expect((await history.replayStatus(scene.channel)).queued).toBeGreaterThan(1000),
  );
  await scene.gateways[0].kill();

  const reader = await scene.connect('reader', (await scene.addGateway()).url);
  await expectArrival(await collect(reader, scene.channel), bodies, 60_000);
  expect(await reader.history.replayStatus(scene.channel)).toMatchObject({
    status: 'finished',
    queued: 12_000,
  });
});

test('a reader whose queue was deleted is refilled from the history, and told of no loss', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await owner.extensions.enable(scene.channel, 'history');
  const { reader: queue } = await scene.queueNames();
  // While a queue is on probation, the journal keeps bodies anyway.
  const warmUp = await reader.receive(scene.channel, () => undefined);
  await eventually(async () => {
    await owner.send(scene.channel, 'warm-up');
    expect(await scene.query('SELECT FROM queue_states WHERE is_proven AND name = $1', [queue])).toHaveLength(
      1,
    );
  });
  await eventually(async () =>
    expect((await owner.subscriptions.status(scene.channel, 'reader')).backlog.messages).toBe(0),
  );
  await warmUp.close();

  for (const text of numerals(20)) await owner.send(scene.channel, text);
  await eventually(async () =>
    expect(await scene.query('SELECT FROM channel_heads WHERE confirmed_through < last_sequence')).toEqual(
      [],
    ),
  );
  const connection = await connect(process.env.TEST_AMQP_URL!);
  await (await connection.createChannel()).deleteQueue(queue).finally(() => connection.close());

  await expectArrival(await collect(reader, scene.channel), numerals(20));
  expect(await scene.query('SELECT FROM non_deliveries')).toEqual([]);
});
