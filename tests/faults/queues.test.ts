import { expect, jest, test } from '@jest/globals';
import { type ConfirmChannel, connect } from 'amqplib';
import { eventually } from '../support/waiting.js';
import { withoutCancels } from './proxies.js';
import { collect, expectArrival, inScene, noticesOfType, numerals, type Scene } from './scene.js';

jest.setTimeout(120_000);

async function inRabbit<Result>(work: (channel: ConfirmChannel) => Promise<Result>) {
  const connection = await connect(process.env.TEST_AMQP_URL!);
  try {
    return await work((await connection.createConfirmChannel()).on('error', () => undefined));
  } finally {
    await connection.close();
  }
}

async function deleteQueue(scene: Scene, queue: 'owner' | 'reader') {
  const names = await scene.queueNames();
  await inRabbit((channel) => channel.deleteQueue(names[queue]));
}

function untilDeleted(queue: string) {
  return eventually(
    () => expect(inRabbit((channel) => channel.checkQueue(queue))).rejects.toThrow('NOT_FOUND'),
    30_000,
  );
}

/** Deletes the reader's queue with five messages in it. */
async function deleteWithBacklog(scene: Scene) {
  const { owner, reader } = await scene.cast();
  const sent = await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
  await scene.untilFannedOut(5);
  await deleteQueue(scene, 'reader');
  return { owner, reader, sent };
}

/** Deletes a queue that is being consumed, once the message `before` has passed. */
async function deleteInUse(scene: Scene, queue: 'owner' | 'reader') {
  const { owner, reader } = await scene.cast();
  const received = await collect(reader, scene.channel);
  await owner.send(scene.channel, 'before');
  await expectArrival(received, ['before']);
  await scene.untilFannedOut(1);
  await deleteQueue(scene, queue);
  return { owner, received };
}

test.concurrent(
  "when someone deletes a reader's queue, it is declared again, the gap is reported and delivery resumes",
  inScene(1, async (scene) => {
    const { owner, reader, sent: doomed } = await deleteWithBacklog(scene);
    await scene.query('UPDATE journal SET parcel = NULL');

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
  }),
);

test.concurrent(
  'what the journal still has of a deleted queue is delivered from there',
  inScene(1, async (scene) => {
    const { reader } = await deleteWithBacklog(scene);
    await expectArrival(await collect(reader, scene.channel), numerals(5));
  }),
);

test.concurrent.each(['owner', 'reader'] as const)(
  'when the empty %s queue is deleted while in use, nothing is lost',
  inScene(1, async (scene, queue) => {
    const { owner, received } = await deleteInUse(scene, queue);
    await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
    await expectArrival(received, ['before', ...numerals(5)]);
  }),
);

test.concurrent.each(['owner', 'reader'] as const)(
  'when the consumer of the %s queue dies without a word, it is replaced',
  inScene(0, async (scene, queue) => {
    const { url, swallowed } = await withoutCancels(scene.environment.QUAYSIDE_AMQP_URL);
    await scene.addGateway({ QUAYSIDE_AMQP_URL: url });
    const { owner, received } = await deleteInUse(scene, queue);
    await eventually(() => expect(swallowed.count).toBe(1));
    await owner.send(scene.channel, 'after');
    await expectArrival(received, ['before', 'after'], 60_000);
  }),
);

test.concurrent(
  'parcels that RabbitMQ delivers backwards and twice reach the receiver in order and once',
  inScene(1, async (scene) => {
    const { owner, reader } = await scene.cast();
    // More parcels than a consumer's window takes, so the early ones must be parked.
    for (const text of numerals(80)) await owner.send(scene.channel, text);
    await scene.untilFannedOut(80);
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
  }),
);

test.concurrent(
  'a crash half way through a change heals: queues follow the registry',
  inScene(1, async (scene) => {
    const { owner, reader } = await scene.cast();
    await owner.send(scene.channel, 'discarded');
    const ended = (await scene.queueNames()).reader;
    await inRabbit((channel) => channel.checkQueue(ended));
    await owner.subscriptions.remove(scene.channel, 'reader', { force: true });
    await owner.subscriptions.set(scene.channel, 'reader');
    await scene.gateways[0].kill();
    await scene.gateways[0].start();

    await untilDeleted(ended);
    await owner.send(scene.channel, 'to the new subscription');
    await expectArrival(await collect(reader, scene.channel), ['to the new subscription']);
  }),
);

test.concurrent(
  "a destroyed channel's owner queue is deleted once it has come to rest",
  inScene(1, async (scene) => {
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
    await untilDeleted(queue);
  }),
);

test.concurrent(
  'the messages of a member that subscribes but only ever sends do not pile up in its own queue',
  inScene(1, async (scene) => {
    const { owner } = await scene.cast();
    await owner.subscriptions.set(scene.channel, 'owner');
    await Promise.all(numerals(5).map((text) => owner.send(scene.channel, text)));
    await eventually(async () => {
      const sql = `SELECT name FROM readers JOIN members ON members.id = member_id WHERE settled_through = 5`;
      expect(await scene.query(sql)).toEqual([{ name: 'owner' }]);
    }, 30_000);
  }),
);
