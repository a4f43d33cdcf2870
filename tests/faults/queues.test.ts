import { expect, jest, test } from '@jest/globals';
import { type ConfirmChannel, connect } from 'amqplib';
import { eventually } from '../support/waiting.js';
import { withoutCancels } from './relays.js';
import { collect, expectArrival, noticesOfType, numerals, type Scene, useScenes } from './scene.js';

jest.setTimeout(90_000);
const startScene = useScenes();

async function inRabbit<Result>(work: (channel: ConfirmChannel) => Promise<Result>) {
  const connection = await connect(process.env.TEST_AMQP_URL!);
  try {
    return await work((await connection.createConfirmChannel()).on('error', () => undefined));
  } finally {
    await connection.close();
  }
}

function untilFannedOut(scene: Scene, sequence: number) {
  return eventually(async () => {
    const sql =
      'SELECT confirmed_through::int AS through FROM channel_heads JOIN channels ON id = channel_id WHERE name = $1';
    expect(await scene.query(sql, [scene.channel])).toEqual([{ through: sequence }]);
  });
}

test("when someone deletes a reader's queue, it is declared again, the gap is reported and delivery resumes", async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  const doomed = await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
  await untilFannedOut(scene, 5);
  await scene.query('UPDATE journal SET parcel = NULL');
  await inRabbit(async (channel) => channel.deleteQueue((await scene.queueNames()).reader));

  const [ownerNotices, readerNotices] = [
    await collect(owner, owner.mailbox),
    await collect(reader, reader.mailbox),
  ];
  const received = await collect(reader, scene.channel);
  await eventually(() => {
    const gap = { channel: scene.channel, member: 'reader', count: 5 };
    expect(noticesOfType(readerNotices, 'quayside.subscription.gap')).toEqual([gap]);
    expect(noticesOfType(ownerNotices, 'quayside.subscription.gap')).toEqual([gap]);
    expect(noticesOfType(ownerNotices, 'quayside.message.undelivered')).toMatchObject([
      { status: 'lost', ids: doomed.map(({ id }) => id) },
    ]);
  }, 30_000);
  expect((await owner.track(doomed[0].id)).recipients).toMatchObject([{ status: 'lost' }]);
  await owner.send(scene.channel, 'afterwards');
  await expectArrival(received, ['afterwards']);
});

test('what the journal still has of a deleted queue is delivered from there', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
  await untilFannedOut(scene, 5);
  await inRabbit(async (channel) => channel.deleteQueue((await scene.queueNames()).reader));
  await expectArrival(await collect(reader, scene.channel), numerals(5));
});

test.each(['owner', 'reader'] as const)(
  'when the empty %s queue is deleted while in use, nothing is lost',
  async (queue) => {
    const scene = await startScene();
    const { owner, reader } = await scene.cast();
    const received = await collect(reader, scene.channel);
    await owner.send(scene.channel, 'before');
    await expectArrival(received, ['before']);
    await untilFannedOut(scene, 1);
    await inRabbit(async (channel) => channel.deleteQueue((await scene.queueNames())[queue]));
    await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
    await expectArrival(received, ['before', ...numerals(5)]);
  },
);

test.each(['owner', 'reader'] as const)(
  'when the consumer of the %s queue dies without a word, it is replaced',
  async (queue) => {
    const scene = await startScene(0);
    const { url, swallowed } = await withoutCancels(scene.environment.QUAYSIDE_AMQP_URL);
    await scene.addGateway({ QUAYSIDE_AMQP_URL: url });
    const { owner, reader } = await scene.cast();
    const received = await collect(reader, scene.channel);
    await owner.send(scene.channel, 'before');
    await expectArrival(received, ['before']);
    await untilFannedOut(scene, 1);
    await inRabbit(async (channel) => channel.deleteQueue((await scene.queueNames())[queue]));
    await eventually(() => expect(swallowed.count).toBe(1));
    await owner.send(scene.channel, 'after');
    await expectArrival(received, ['before', 'after'], 60_000);
  },
);

test('parcels that RabbitMQ delivers backwards and twice reach the receiver in order and once', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  // More parcels than a consumer's window takes, so the early ones must be parked.
  for (const text of numerals(80)) await owner.send(scene.channel, text);
  await untilFannedOut(scene, 80);
  await scene.query('UPDATE journal SET parcel = NULL');
  const queue = (await scene.queueNames()).reader;
  await inRabbit(async (channel) => {
    const parcels: Buffer[] = [];
    await channel.prefetch(100);
    await channel.consume(
      queue,
      (message) => message?.content.includes('sizes') && parcels.unshift(message.content),
    );
    await eventually(() => expect(parcels).toHaveLength(80));
    channel.ackAll();
    for (const parcel of parcels) [parcel, parcel].forEach((copy) => channel.sendToQueue(queue, copy));
    await channel.waitForConfirms();
  });
  const received = await collect(reader, scene.channel);
  await expectArrival(received, numerals(80));
  expect(received).toHaveLength(80);
});

test('a crash half way through a change heals: queues follow the registry', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await owner.send(scene.channel, 'discarded');
  const ended = (await scene.queueNames()).reader;
  await inRabbit((channel) => channel.checkQueue(ended));
  await owner.subscriptions.remove(scene.channel, 'reader', { force: true });
  await owner.subscriptions.set(scene.channel, 'reader');
  await scene.gateways[0].kill();
  await scene.gateways[0].start();

  await eventually(
    () => expect(inRabbit((channel) => channel.checkQueue(ended))).rejects.toThrow('NOT_FOUND'),
    30_000,
  );
  await owner.send(scene.channel, 'to the new subscription');
  await expectArrival(await collect(reader, scene.channel), ['to the new subscription']);
});

test("a destroyed channel's owner queue is deleted once it has come to rest", async () => {
  const scene = await startScene();
  const { owner } = await scene.cast();
  await owner.send(scene.channel, 'discarded');
  const queue = (await scene.queueNames()).owner;
  await owner.channels.destroy(scene.channel, { force: true });
  await scene.gateways[0].stop();
  await scene.query(
    `UPDATE channels SET ended_at = ended_at - interval '1 hour'; UPDATE leases SET gateway_id = NULL`,
  );
  await inRabbit(async (channel) => channel.purgeQueue(queue));
  await scene.gateways[0].start();
  await eventually(
    () => expect(inRabbit((channel) => channel.checkQueue(queue))).rejects.toThrow('NOT_FOUND'),
    30_000,
  );
});

test('the messages of a member that subscribes but only ever sends do not pile up in its own queue', async () => {
  const scene = await startScene();
  const { owner } = await scene.cast();
  await owner.subscriptions.set(scene.channel, 'owner');
  await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
  await eventually(async () => {
    const sql = `SELECT name FROM readers JOIN members ON members.id = member_id WHERE settled_through = 5`;
    expect(await scene.query(sql)).toEqual([{ name: 'owner' }]);
  }, 30_000);
});
