import { describe, expect, jest, test } from '@jest/globals';
import { portChooser } from '../../cli/launcher/ports.js';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { wired } from './proxies.js';
import { collect, expectArrival, inScene, numerals } from './scene.js';

jest.setTimeout(120_000);

test.concurrent(
  'five gateways that start together on an empty database migrate it once',
  inScene(5, async (scene) => {
    const migrations = (await scene.query('SELECT name FROM migrations')).map(({ name }) => name);
    expect(migrations).toEqual([...new Set(migrations)]);
    expect(await scene.query(`SELECT FROM members WHERE role = 'administrator'`)).toHaveLength(1);
    for (const { url } of scene.gateways) expect((await fetch(`${url}/readyz`)).status).toBe(200);
  }),
);

test.concurrent(
  'a message is sent on one gateway, received on another and acknowledged on a third',
  inScene(3, async (scene) => {
    const [first, second, third] = scene.gateways.map(({ url }) => url);
    const { owner } = await scene.cast();
    await scene.post('owner', 'messages', 'starts the interceptor', third);
    const sent = await scene.post('owner', 'messages', 'crosses over', first);
    expect(sent).toMatchObject({ status: 201, body: { sequence: 2 } });

    const [one] = (await scene.post('reader', 'receive', { max: 1, waitSeconds: 10 }, second)).body.messages;
    expect((await scene.post('reader', 'acknowledge', { receipts: [one.receipt] }, third)).status).toBe(204);
    const [two] = (await scene.post('reader', 'receive', { waitSeconds: 10 }, first)).body.messages;
    expect(two).toMatchObject({ body: 'crosses over', redelivered: false });
    expect((await scene.post('reader', 'acknowledge', { receipts: [two.receipt] }, second)).status).toBe(204);
    expect((await owner.track(sent.body.id)).recipients).toEqual([
      { member: 'reader', status: 'acknowledged' },
    ]);
  }),
);

test.concurrent(
  'channels spread over the gateways that their senders reach',
  inScene(2, async (scene) => {
    const { owner } = await scene.cast();
    const doors = [owner, await scene.connect('owner', scene.gateways[1].url)];
    for (const [index, name] of ['a', 'b', 'c', 'd'].entries()) {
      await owner.channels.create({ name, allowUnread: true });
      await doors[index % 2].send(name, 'hello');
    }
    const holders = await scene.query(
      `SELECT count(*)::int FROM leases WHERE kind = 'lane' GROUP BY gateway_id`,
    );
    expect(holders).toEqual([{ count: 2 }, { count: 2 }]);
  }),
);

describe.each(['kill', 'freeze', 'stop'] as const)(
  'when the gateway in charge meets a %s under load',
  (fault) => {
    test.concurrent(
      'every send is answered, and arrives once and in order through the other',
      inScene(2, async (scene) => {
        const { owner, reader } = await scene.cast(scene.gateways.map(({ url }) => url));
        const received = await collect(reader, scene.channel);
        await owner.send(scene.channel, 'first');
        await expectArrival(received, ['first']);

        const texts = numerals(3000);
        const sends = [];
        for (const text of texts) {
          sends.push(owner.send(scene.channel, text));
          if (text.endsWith('00')) await sends.at(-50);
          if (text === '1550') void scene.gateways[0][fault]();
        }
        await Promise.all(sends);
        await expectArrival(received, ['first', ...texts]);

        // A gateway that wakes up must not act on the leases that it believes it has.
        await scene.gateways[0].thaw();
        expect(await owner.send(scene.channel, 'last')).toMatchObject({
          status: 'published',
          sequence: 3002,
        });
        await expectArrival(received, ['first', ...texts, 'last']);
      }),
    );
  },
);

test.concurrent(
  'a gateway that wakes from a freeze cannot settle what another has taken over',
  inScene(2, async (scene) => {
    const [frozen, other] = scene.gateways;
    const { owner } = await scene.cast(other.url);
    const { id } = await owner.send(scene.channel, 'contested');
    const [old] = (await scene.post('reader', 'receive', { waitSeconds: 10, leaseSeconds: 300 }, frozen.url))
      .body.messages;
    await frozen.freeze();
    const [anew] = (await scene.post('reader', 'receive', { waitSeconds: 30 }, other.url)).body.messages;
    expect(anew).toMatchObject({ id, redelivered: true });

    await frozen.thaw();
    await eventually(async () => {
      expect(
        (await scene.post('reader', 'acknowledge', { receipts: [old.receipt] }, frozen.url)).status,
      ).toBe(409);
    });
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'delivered' }]);
  }),
);

test.concurrent(
  'a gateway that is cut off from RabbitMQ leaves its channels and clients to one that is not',
  inScene(0, async (scene) => {
    const { wire, url } = await wired(scene.environment.QUAYSIDE_AMQP_URL);
    await scene.addGateway({ QUAYSIDE_AMQP_URL: url });
    await scene.addGateway();
    const { owner, reader } = await scene.cast(scene.gateways.map(({ url }) => url));
    const received = await collect(reader, scene.channel);
    await owner.send(scene.channel, 'before');
    await expectArrival(received, ['before']);

    wire.blackHole();
    await owner.send(scene.channel, 'during');
    await expectArrival(received, ['before', 'during']);
    expect((await fetch(`${scene.url}/readyz`)).status).toBe(503);
    // A black hole would hold its sockets open, and the worker could not exit.
    wire.restore();
  }),
);

test.concurrent(
  'a gateway passes over a RabbitMQ node in its list that is down',
  inScene(0, async (scene) => {
    const down = `amqp://127.0.0.1:${await portChooser()()}`;
    await scene.addGateway({ QUAYSIDE_AMQP_URL: [down, scene.environment.QUAYSIDE_AMQP_URL, down].join() });
    await scene.cast();
    expect((await scene.post('owner', 'messages', 'hello')).status).toBe(201);
  }),
);

test.concurrent(
  'what was handed straight to a reader that then hangs holds nobody up, and outlives the gateway',
  inScene(1, async (scene) => {
    const { admin, owner, reader } = await scene.cast();
    await admin.members.register({ name: 'prompt', password });
    await owner.subscriptions.set(scene.channel, 'prompt');
    const ofPrompt = await collect(await scene.connect('prompt'), scene.channel);
    const handled: string[] = [];
    await reader.receive(scene.channel, (message) => {
      handled.push(message.text());
      return message.text() === 'first' ? undefined : new Promise(() => undefined);
    });
    await owner.send(scene.channel, 'first');
    await eventually(() => expect(handled).toEqual(['first']));

    // More parcels than the owner queue lets be unacknowledged.
    for (const text of numerals(100))
      expect((await owner.send(scene.channel, text)).status).toBe('published');
    await expectArrival(ofPrompt, ['first', ...numerals(100)]);
    await scene.gateways[0].kill();
    await reader.close({ timeoutMs: 0 });
    await scene.query('UPDATE journal SET parcel = NULL');
    await scene.gateways[0].start();

    const again = await collect(await scene.connect('reader'), scene.channel);
    await expectArrival(again, numerals(100));
    expect(again[0].redelivered).toBe(true);
  }),
);
