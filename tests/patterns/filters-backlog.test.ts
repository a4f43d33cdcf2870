import { expect, jest, test } from '@jest/globals';
import { connect } from 'amqplib';
import { collect, expectArrival, noticesOfType, numerals, useScenes } from '../faults/scene.js';
import { useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { inLeeds, leeds, topicWith, york } from './topic.js';

jest.setTimeout(90_000);
const system = useSystem();
const startScene = useScenes();

test('what is filtered out for an absent reader is no backlog, and does not keep it from leaving', async () => {
  const { owner, reader, channel, publish, backlog } = await topicWith(system, { imposedFilter: inLeeds });
  await publish([york, york]);
  await eventually(async () => expect(await backlog()).toMatchObject({ messages: 0, stalled: false }));
  await publish([york]);
  await expect(owner.subscriptions.remove(channel, reader.member)).resolves.toBeUndefined();
});

test('a stall is reported for the first wanted message, and never for a filtered one', async () => {
  const { owner, channel, publish } = await topicWith(system, { filter: { types: ['wanted'] } });
  await owner.channels.update(channel, { stallAfterSeconds: 1 });
  const notices = await collect(owner, owner.mailbox);
  const [, { id }] = await Promise.all([
    publish(['a']),
    owner.send(channel, 'b', { type: 'wanted' }),
    publish(['c']),
  ]);
  await eventually(() =>
    expect(noticesOfType(notices, 'quayside.subscription.stalled')[0]).toMatchObject({
      messages: 1,
      blockingId: id,
    }),
  );
});

test("filtered messages do not push wanted ones over the backlog's cap", async () => {
  const { reader, channel, publish, backlog, expectStatus } = await topicWith(system, {
    imposedFilter: inLeeds,
    maxBacklog: 2,
  });
  const wanted = [1, 2, 3].map((n) => ({ ...leeds, n }));
  const [oldest] = await publish([...wanted, ...Array(3000).fill(york)]);
  await expectStatus(oldest.id, 'discarded');
  await eventually(async () => expect((await backlog()).messages).toBe(2));
  await expectArrival(
    await collect(reader, channel),
    wanted.slice(1).map((body) => JSON.stringify(body)),
  );
});

test("filtered messages leave an absent reader's queue from behind wanted ones, which survive a crash", async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await owner.subscriptions.set(scene.channel, 'reader', {
    imposedFilter: { condition: 'int(json) % 40 == 0' },
  });
  // One at a time, so that they make more parcels than a consumer takes at once.
  for (const text of numerals(200)) await owner.send(scene.channel, text);
  await eventually(async () =>
    expect((await reader.subscriptions.status(scene.channel, 'reader')).backlog.messages).toBe(5),
  );
  await scene.gateways[0].kill();

  const rabbit = await connect(scene.environment.QUAYSIDE_AMQP_URL);
  try {
    const [line, queues] = [await rabbit.createChannel(), await scene.queueNames()];
    await eventually(async () =>
      expect(await line.checkQueue(queues.reader)).toMatchObject({ consumerCount: 0 }),
    );
    expect((await line.checkQueue(queues.reader)).messageCount).toBeLessThan(100);
  } finally {
    await rabbit.close();
  }

  const { url } = await scene.addGateway();
  const [ownerAgain, readerAgain] = [await scene.connect('owner', url), await scene.connect('reader', url)];
  await ownerAgain.subscriptions.set(scene.channel, 'reader', { imposedFilter: null });
  await ownerAgain.send(scene.channel, 'last');
  await expectArrival(await collect(readerAgain, scene.channel), ['0', '40', '80', '120', '160', 'last']);
  expect(await scene.query(`SELECT FROM non_deliveries WHERE status <> 'filtered'`)).toEqual([]);
});
