import { expect, jest, test } from '@jest/globals';
import type { Message } from '../../sdk/index.js';
import { eventually } from '../support/waiting.js';
import { wired, withQuietListen } from './proxies.js';
import { collect, expectArrival, inScene, numerals } from './scene.js';

jest.setTimeout(120_000);

test.concurrent.each(['the SDK', 'RabbitMQ', 'PostgreSQL'])(
  'when the link to %s drops with confirms outstanding, every send gets an answer and is published once',
  inScene(0, async (scene, end) => {
    const rabbit = await wired(scene.environment.QUAYSIDE_AMQP_URL);
    const postgres = await wired(scene.environment.QUAYSIDE_DATABASE_URL);
    await scene.addGateway({ QUAYSIDE_AMQP_URL: rabbit.url, QUAYSIDE_DATABASE_URL: postgres.url });
    const sdk = await wired(scene.url);
    const { wire } = { 'the SDK': sdk, RabbitMQ: rabbit, PostgreSQL: postgres }[end]!;
    const { owner, reader } = await scene.cast(sdk.url);
    const received = await collect(reader, scene.channel);

    const texts = numerals(6000).map((text) => text.padEnd(2000));
    const answers = [];
    for (let start = 0; start < texts.length; start += 1500) {
      const sends = texts.slice(start, start + 1500).map((text) => owner.send(scene.channel, text));
      await sends[0];
      wire.cut();
      answers.push(...(await Promise.all(sends)));
    }
    expect(new Set(answers.map(({ id }) => id)).size).toBe(texts.length);
    await expectArrival(received, texts);
    expect(received.at(-1)?.sequence).toBe(texts.length);
  }),
);

test.concurrent(
  'a send that gets no answer in time fails with the cause, and later ones go through',
  inScene(1, async (scene) => {
    const { reader } = await scene.cast();
    const { wire, url } = await wired(scene.url);
    const owner = await scene.connect('owner', url, { timeoutMs: 500 });
    wire.blackHole();
    await expect(owner.send(scene.channel, 'in doubt')).rejects.toMatchObject({
      code: 'unavailable',
      retryable: true,
      message: expect.stringContaining('may or may not have been published'),
    });
    wire.restore();
    const { id } = await eventually(() =>
      owner.send(scene.channel, 'certain', { idempotencyKey: 'certain' }),
    );
    const received = await collect(reader, scene.channel);
    await eventually(() => expect(received.at(-1)?.id).toBe(id));
  }),
);

test.concurrent(
  'after 30 reconnects to RabbitMQ while a message is held, it is still there',
  inScene(0, async (scene) => {
    const { wire, url } = await wired(scene.environment.QUAYSIDE_AMQP_URL);
    await scene.addGateway({ QUAYSIDE_AMQP_URL: url });
    const { owner } = await scene.cast();
    const { id } = await owner.send(scene.channel, 'patient');
    await scene.untilFannedOut(1);
    // The journal's copy would hide a loss in RabbitMQ.
    await scene.query('UPDATE journal SET parcel = NULL');

    for (let reconnect = 0; reconnect <= 30; reconnect++) {
      const { messages } = (await scene.post('reader', 'receive', { waitSeconds: 20 })).body;
      expect(messages).toMatchObject([{ id, body: 'patient' }]);
      await scene.post('reader', 'extend', { receipts: [messages[0].receipt], leaseSeconds: 1 });
      wire.cut();
    }
  }),
);

test.concurrent(
  '30 reconnects of a receiver that holds a message are not counted against it',
  inScene(1, async (scene) => {
    const { owner } = await scene.cast();
    await owner.subscriptions.set(scene.channel, 'reader', { maxAttempts: 1 });
    await owner.send(scene.channel, 'patient');
    const { wire, url } = await wired(scene.url);
    const reader = await scene.connect('reader', url);
    const seen = [];
    while (seen.length <= 30) {
      for await (const { attempt, redelivered } of reader.messages(scene.channel)) {
        seen.push({ attempt, redelivered });
        wire.cut();
        break;
      }
    }
    expect(seen).toEqual([
      { attempt: 1, redelivered: false },
      ...Array(30).fill({ attempt: 1, redelivered: true }),
    ]);
  }),
);

test.concurrent(
  'a handler that finishes after a reconnect acknowledges its own message and no other',
  inScene(1, async (scene) => {
    const { owner } = await scene.cast();
    await Promise.all(numerals(3).map((text) => owner.send(scene.channel, text)));
    const { wire, url } = await wired(scene.url);
    const reader = await scene.connect('reader', url);
    const handled: Message[] = [];
    await reader.receive(scene.channel, async (message) => {
      if (handled.push(message) > 1) return;
      wire.cut();
      await reader.send({ member: 'owner' }, 'resolves only on the new connection');
    });
    await expectArrival(handled, numerals(3));
    expect(handled).toHaveLength(3);
  }),
);

test.concurrent(
  'a receipt from before a restart is stale, and settles nothing',
  inScene(1, async (scene) => {
    const { owner } = await scene.cast();
    await Promise.all(numerals(3).map((text) => owner.send(scene.channel, text)));
    const before = (await scene.post('reader', 'receive', { waitSeconds: 10 })).body.messages;
    await scene.gateways[0].kill();
    await scene.gateways[0].start();
    const after = (await scene.post('reader', 'receive', { waitSeconds: 20, leaseSeconds: 1 })).body.messages;
    expect(after.map(({ body }) => body)).toEqual(numerals(3));

    expect((await scene.post('reader', 'acknowledge', { receipts: [before.at(-1).receipt] })).status).toBe(
      409,
    );
    const again = (await scene.post('reader', 'receive', { waitSeconds: 20 })).body.messages;
    expect(again.map(({ body }) => body)).toEqual(numerals(3));
  }),
);

test.concurrent(
  'when the LISTEN connection dies quietly, a revoked right still takes effect',
  inScene(1, async (scene) => {
    const { url, sever } = await withQuietListen(scene.environment.QUAYSIDE_DATABASE_URL);
    const deaf = await scene.addGateway({ QUAYSIDE_DATABASE_URL: url });
    const { owner } = await scene.cast();
    await owner.channels.update(scene.channel, { allowUnread: true });
    const received: Message[] = [];
    const receiver = await (
      await scene.connect('reader', deaf.url)
    ).receive(scene.channel, (message) => received.push(message), {
      onError: () => undefined,
    });
    await owner.send(scene.channel, 'allowed');
    await expectArrival(received, ['allowed']);

    await eventually(() => expect(sever()).toBe(1));
    await owner.subscriptions.remove(scene.channel, 'reader', { force: true });
    expect((await scene.post('reader', 'receive', {}, deaf.url)).status).toBe(403);
    await owner.send(scene.channel, 'secret');
    expect(await receiver.closed).toMatchObject({ code: 'forbidden' });
    expect(received).toHaveLength(1);
  }),
);
