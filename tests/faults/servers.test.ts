import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { type Servers, startServers } from '../../cli/launcher/index.js';
import type { Message } from '../../sdk/index.js';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { collect, expectArrival, noticesOfType, numerals, type Scene, useScenes } from './scene.js';

jest.setTimeout(120_000);

// These tests break their servers, so they have their own.
let directory: string;
let servers: Servers;
beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'quayside-faults-'));
  servers = await startServers({ directory });
}, 600_000);
afterAll(async () => {
  await servers.stop();
  await rm(directory, { recursive: true });
});
const startScene = useScenes(() => servers);

function expectReadiness(scene: Scene, status: number, detail = '') {
  return eventually(async () => {
    const response = await fetch(`${scene.url}/readyz`);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(detail)]);
  }, 30_000);
}

test.each(['stop', 'kill'] as const)(
  'a message sent while its subscriber is away arrives after a %s of all three servers',
  async (end) => {
    const scene = await startScene();
    const { owner, reader } = await scene.cast();
    await reader.close();
    await owner.send(scene.channel, 'kept', { attachments: [{ name: 'plan.txt', data: 'the plan' }] });
    await Promise.all(
      [scene.gateways[0], servers.rabbitmq[0], servers.postgres].map((server) => server[end]()),
    );
    await Promise.all([servers.rabbitmq[0].start(), servers.postgres.start()]);
    await scene.gateways[0].start();

    const received = await collect(await scene.connect('reader'), scene.channel);
    // Killed this soon, RabbitMQ may bring the new queue back dead, and it must then be replaced.
    await expectArrival(received, ['kept'], 80_000);
    expect(String(await received[0].readAttachment(0))).toBe('the plan');
  },
);

describe.each([
  { alarm: 'disk', raise: ['set_disk_free_limit', '100000GB'], clear: ['set_disk_free_limit', '50MB'] },
  {
    alarm: 'memory',
    raise: ['set_vm_memory_high_watermark', '0'],
    clear: ['set_vm_memory_high_watermark', '0.6'],
  },
])('during a RabbitMQ $alarm alarm', ({ alarm, raise, clear }) => {
  test('senders get a retryable error, receivers drain, and SIGTERM still ends the gateway', async () => {
    const scene = await startScene();
    const { owner, reader } = await scene.cast();
    const sent = await Promise.all(numerals(100).map((text) => owner.send(scene.channel, text)));
    await scene.untilFannedOut(100);
    await servers.rabbitmq[0].control(...raise);
    const send = () => scene.post('owner', 'messages', 'refused', scene.url, { 'idempotency-key': 'once' });
    let received: Message[];
    try {
      await expectReadiness(scene, 503, `low on ${alarm}`);
      const refusal = await eventually(async () => {
        const answer = await send();
        expect(answer.body).toMatchObject({
          code: 'unavailable',
          detail: expect.stringContaining(`low on ${alarm}`),
        });
        return answer;
      }, 30_000);
      expect([refusal.status, refusal.headers.get('retry-after')]).toEqual([503, '1']);

      received = await collect(reader, scene.channel);
      await eventually(async () => {
        expect((await owner.track(sent[99].id)).recipients).toMatchObject([{ status: 'acknowledged' }]);
      });
      await scene.gateways[0].stop();
      expect(await scene.log(0)).toContain('The gateway has stopped');
    } finally {
      await servers.rabbitmq[0].control(...clear);
    }
    await scene.gateways[0].start();
    await eventually(async () => expect((await send()).status).toBe(201), 30_000);
    await expectArrival(received, [...numerals(100), 'refused']);
  });
});

test("a handler that outlasts RabbitMQ's consumer timeout goes on, and so does delivery, in order", async () => {
  const setTimeouts = (consumer: number, tick: number) =>
    servers.rabbitmq[0].control(
      'eval',
      `application:set_env(rabbit, consumer_timeout, ${consumer}), application:set_env(rabbit, channel_tick_interval, ${tick}).`,
    );
  await setTimeouts(1000, 200);
  try {
    const scene = await startScene();
    const { owner, reader } = await scene.cast();
    for (const text of numerals(5)) await owner.send(scene.channel, text);
    const handled: Message[] = [];
    await reader.receive(scene.channel, async (message) => {
      if (handled.push(message) > 1) return;
      await eventually(async () => expect(await scene.log(0)).toMatch(/A consumer ended/), 30_000);
    });
    await expectArrival(handled, numerals(5));
    await owner.send(scene.channel, 'afterwards');
    await expectArrival(handled, [...numerals(5), 'afterwards']);
    expect(handled.map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1, 1, 1]);
  } finally {
    await setTimeouts(1_800_000, 60_000);
  }
});

test('with PostgreSQL away, sends are queued; they flow when it returns, and a late rejection reaches the mailbox', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await owner.channels.create({ name: 'unread' });
  const [received, notices] = [await collect(reader, scene.channel), await collect(owner, owner.mailbox)];
  await servers.postgres.stop();
  let queued, unread;
  try {
    await expectReadiness(scene, 503, 'database');
    expect((await fetch(`${scene.url}/healthz`)).status).toBe(200);
    queued = await Promise.all(numerals(50).map((text) => owner.send(scene.channel, text)));
    unread = await owner.send('unread', 'for nobody');
    expect(new Set([...queued, unread].map(({ status }) => status))).toEqual(new Set(['queued']));
    await expect(scene.connect('reader')).rejects.toMatchObject({ code: 'unavailable' });
  } finally {
    await servers.postgres.start();
  }
  await expectReadiness(scene, 200);
  expect(await owner.track(queued[49].id, { waitSeconds: 30 })).toMatchObject({
    status: 'published',
    sequence: 50,
  });
  await expectArrival(received, numerals(50));
  await eventually(() => {
    expect(noticesOfType(notices, 'quayside.message.rejected')).toMatchObject([
      { ids: [unread.id], rejectedBy: 'readers' },
    ]);
  });
});

test('when PostgreSQL restarts inside transactions, the gateway lives and nothing is half done', async () => {
  const scene = await startScene();
  const { admin, owner, reader } = await scene.cast();
  await admin.members.register({ name: 'writer', password });
  await owner.subscriptions.set(scene.channel, 'writer', { right: 'write' });
  const writer = await scene.connect('writer');

  // Both a change to the registry and a journal commit get as far as this lock.
  const blocker = new pg.Client(scene.environment.QUAYSIDE_DATABASE_URL).on('error', () => undefined);
  await blocker.connect();
  await blocker.query('BEGIN; LOCK channel_heads IN EXCLUSIVE MODE');
  const creating = owner.channels.create({ name: 'interrupted' }).catch((error) => error);
  const sending = writer.send(scene.channel, 'interrupted');
  await eventually(async () => {
    const waiting = await scene.query(`SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'`);
    expect(waiting.filter(({ query }) => /INSERT INTO (channel_heads|journal)/.test(query))).toHaveLength(2);
  });
  await servers.postgres.kill();
  await servers.postgres.start();

  expect(await creating).toMatchObject({ code: 'unavailable' });
  await expectReadiness(scene, 200);
  await owner.channels.create({ name: 'interrupted' });
  const { id } = await sending;
  await eventually(() => owner.held.approve(scene.channel, id));
  await expectArrival(await collect(reader, scene.channel), ['interrupted']);
});
