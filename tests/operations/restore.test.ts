import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { basic, SequenceSource } from '../../bench/sequence-source.js';
import { startServers } from '../../cli/launcher/index.js';
import { verifyExport } from '../../extensions/audit/verify/verify.js';
import { Database } from '../../platform/database.js';
import { connect, type Gateway, type Message } from '../../sdk/index.js';
import { collect, noticesOfType, numerals } from '../faults/scene.js';
import { freshEnvironment, password } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { Drill, quayside } from './drill.js';

jest.setTimeout(180_000);

const texts = (messages: Message[]) => messages.map((message) => message.text());
const expectTexts = (messages: Message[], expected: string[]) =>
  eventually(() => expect(texts(messages)).toEqual(expected), 30_000);

async function open(owner: Gateway, name: string, ...readers: Gateway[]) {
  await owner.channels.create({ name });
  for (const { member } of readers) await owner.subscriptions.set(name, member);
}

/** While a new queue is on probation, the journal has its messages too. */
async function outlastProbation(drill: Drill, owner: Gateway, channel: string, ...readers: Gateway[]) {
  const receivers = await Promise.all(readers.map((reader) => reader.receive(channel, () => undefined)));
  await eventually(async () => {
    const { id } = await owner.send(channel, 'warming up');
    await eventually(async () => {
      for (const { status } of (await owner.track(id)).recipients) expect(status).toBe('acknowledged');
    });
    const [stream, number] = id.split('.');
    expect(
      await drill.query('SELECT FROM journal WHERE stream = $1 AND number = $2 AND parcel IS NULL', [
        stream,
        number,
      ]),
    ).toHaveLength(1);
  });
  await Promise.all(receivers.map((receiver) => receiver.close()));
}

async function post(drill: Drill, { member }: Gateway, path: string, body: object) {
  const headers = { authorization: basic(member, password) };
  const response = await fetch(`${drill.url}/v1/${path}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  });
  return { status: response.status, body: await response.json().catch(() => undefined) };
}

test.concurrent(
  'beside an empty RabbitMQ, history is delivered again, and the rest is listed as doctor foretold',
  () =>
    Drill.run(async (drill) => {
      const directory = await mkdtemp(join(tmpdir(), 'quayside-empty-'));
      const starting = startServers({ directory, allowContainers: true });
      try {
        const [owner, reader] = [await drill.member('owner'), await drill.member('reader')];
        await open(owner, 'kept', reader);
        await open(owner, 'plain', reader);
        await owner.extensions.enable('kept', 'history', {});
        await outlastProbation(drill, owner, 'plain', reader);
        for (const text of numerals(3)) await owner.send('kept', text);
        const lost = [
          await owner.send('plain', 'one'),
          await owner.send('plain', 'two', { idempotencyKey: 'two' }),
        ];
        const [{ receipt }] = (
          await post(drill, reader, 'channels/kept/receive', { max: 1, waitSeconds: 10 })
        ).body.messages;

        const login = { QUAYSIDE_URL: drill.url, QUAYSIDE_MEMBER: 'admin', QUAYSIDE_PASSWORD: password };
        const doctor = await quayside(login, 'doctor');
        expect(doctor).toMatchObject({
          code: 0,
          stdout: expect.stringContaining(`plain to ${reader.member}: 2 undelivered`),
        });
        expect(doctor.stdout).not.toContain('kept to');

        await drill.backUp();
        await drill.stopGateways();
        drill.environment = { ...(await drill.load()), QUAYSIDE_AMQP_URL: (await starting).amqpUrl };
        await expect(drill.addGateway()).rejects.toThrow(/loaded from a backup.*quayside restore/);
        const report = await drill.restore();
        expect(report).toMatchObject({
          undelivered: 3,
          lostChanges: null,
          warning: expect.stringContaining('valid again'),
        });
        const loss = {
          channel: 'plain',
          sender: owner.member,
          recipient: reader.member,
          cause: 'queue-gone',
        };
        expect(report.losses).toMatchObject(lost.map(({ id }) => ({ ...loss, ids: [id] })));

        await drill.addGateway();
        expect((await post(drill, reader, 'channels/kept/acknowledge', { receipts: [receipt] })).status).toBe(
          409,
        );
        await owner.send('kept', 'new');
        const kept = await collect(reader, 'kept');
        await expectTexts(kept, [...numerals(3), 'new']);
        expect(kept.map(({ redelivered }) => redelivered)).toEqual([true, true, true, false]);
        expect((await owner.track(lost[1].id)).recipients).toMatchObject([{ status: 'lost' }]);
        const notices = await collect(owner, { member: owner.member });
        await eventually(() =>
          expect(noticesOfType(notices, 'quayside.message.undelivered')).toMatchObject([
            { status: 'lost', ids: lost.map(({ id }) => id) },
          ]),
        );
        await owner.send('plain', 'two', { idempotencyKey: 'two' });
        await expectTexts(await collect(reader, 'plain'), ['two']);
      } finally {
        await drill.stop();
        await (await starting).stop();
        await rm(directory, { recursive: true, force: true });
      }
    }),
);

test.concurrent(
  'beside a RabbitMQ that is ahead, an interrupted restore recovers all that it holds, once and in order',
  () =>
    Drill.run(async (drill) => {
      const [owner, absent, busy, guest] = await Promise.all(
        ['owner', 'absent', 'busy', 'guest'].map((stem) => drill.member(stem)),
      );
      await open(owner, 'news', absent, busy);
      await owner.subscriptions.set('news', guest.member, { right: 'write' });
      await owner.extensions.enable('news', 'audit', {});
      await outlastProbation(drill, owner, 'news', absent, busy);
      const busyGot = await collect(busy, 'news');
      const large = 'x'.repeat(700_000);
      for (const text of ['before', large]) await owner.send('news', text);
      const held = await guest.send('news', 'approved later');
      const settledBy = (id: string) =>
        eventually(async () =>
          expect((await owner.track(id)).recipients).toContainEqual({
            member: busy.member,
            status: 'acknowledged',
          }),
        );
      await settledBy((await owner.send('news', 'last before')).id);
      await drill.backUp();

      await owner.held.approve('news', held.id);
      await eventually(() => expect(texts(busyGot)).toContain('approved later'));
      const keyed = await owner.send('news', 'keyed', { idempotencyKey: 'case-1' });
      const attached = await owner.send('news', 'attached', {
        attachments: [{ name: 'plan', data: Buffer.from('plan') }],
      });
      for (const text of numerals(60)) await owner.send('news', text);
      await settledBy((await owner.send('news', 'last after')).id);
      await open(owner, 'later', absent);
      const stray = await owner.send('later', 'on a channel that the backup lacks');

      await drill.loseDatabase();
      expect(await owner.send('news', 'queued')).toMatchObject({ status: 'queued' });
      drill.environment = await drill.load();
      expect(await quayside(drill.environment, 'restore')).toMatchObject({
        code: 5,
        stderr: expect.stringContaining('Stop every gateway'),
      });
      await drill.stopGateways();

      const obstacle = new pg.Client(drill.environment.QUAYSIDE_DATABASE_URL);
      await obstacle.connect();
      await obstacle.query('BEGIN; LOCK salvaged_submissions');
      const interrupted = quayside(drill.environment, 'restore');
      const blocked = `SELECT FROM pg_locks WHERE NOT granted AND relation = 'salvaged_submissions'::regclass`;
      await eventually(async () => expect(await drill.query(blocked)).toHaveLength(1), 60_000);
      interrupted.child.kill('SIGKILL');
      await interrupted;
      await obstacle.end();
      await expect(drill.addGateway()).rejects.toThrow('has not finished');

      const unanswered = owner.send('news', 'sent meanwhile');
      const report = await drill.restore();
      expect(report.requeued).toBe(1);
      const idsLostBy = (cause: string) =>
        report.losses.flatMap((loss: { cause: string; ids: string[] }) =>
          loss.cause === cause ? loss.ids : [],
        );
      expect(idsLostBy('attachment-gone')).toEqual([attached.id]);
      expect(idsLostBy('unknown-channel')).toEqual([stray.id]);
      expect(idsLostBy('left-queue')).toContain(keyed.id);
      expect(idsLostBy('queue-gone')).toEqual([]);

      const busyHad = busyGot.length;
      await drill.addGateway();
      expect(await unanswered).toMatchObject({ status: 'published' });
      expect(await owner.send('news', 'keyed', { idempotencyKey: 'case-1' })).toMatchObject({
        id: keyed.id,
        sequence: keyed.sequence,
      });
      await owner.send('news', 'new');
      const since = ['queued', 'sent meanwhile', 'new'];
      await expectTexts(await collect(absent, 'news'), [
        'before',
        large,
        'last before',
        'approved later',
        'keyed',
        ...numerals(60),
        'last after',
        ...since,
      ]);
      await eventually(() => expect(texts(busyGot.slice(busyHad))).toEqual(since));
      expect(await all(owner.held.list('news'))).toEqual([]);

      // These take ids that RabbitMQ has seen before.
      await open(owner, 'another', busy);
      await owner.send('another', 'first');
      await expectTexts(await collect(busy, 'another'), ['first']);

      const notices = await collect(owner, { member: owner.member });
      await eventually(() =>
        expect(noticesOfType(notices, 'quayside.message.undelivered')).toContainEqual(
          expect.objectContaining({ ids: [stray.id], status: 'lost' }),
        ),
      );
      expect(await all(owner.audit.search('news', { id: keyed.id }))).toContainEqual(
        expect.objectContaining({ status: 'published' }),
      );
      await expect(verifyExport(await owner.audit.export('news'), {})).resolves.toMatchObject({
        channel: 'news',
      });
      expect(await all(drill.admin.audit.actions({ action: 'restore' }))).toHaveLength(1);
    }),
);

test.concurrent(
  'a database that is set back by its files stops running gateways, starts none, and keeps no session',
  () =>
    Drill.run(async (drill) => {
      const [owner, reader] = [await drill.member('owner'), await drill.member('reader')];
      await open(owner, 'news', reader);
      const { token } = (await post(drill, owner, 'sessions', { name: owner.member, password })).body;
      await drill.stopGateways();
      await drill.query('VACUUM (FULL, FREEZE) continuity');
      await drill.snapshot();

      await drill.addGateway();
      await owner.send('news', 'after the snapshot');
      await drill.revertToSnapshot();
      await eventually(
        async () => expect(await drill.log()).toContain('quayside: The database has been set back'),
        30_000,
      );
      await expect(drill.addGateway()).rejects.toThrow(/set back.*quayside restore/);
      const doctor = await quayside(drill.environment, 'doctor', '--json');
      expect(doctor.code).toBe(1);
      expect(JSON.parse(doctor.stdout).findings).toContainEqual(
        expect.objectContaining({ check: 'restore', status: 'problem' }),
      );

      expect(await quayside(drill.environment, 'restore')).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(
          /Waiting for delivery +1[^]*Before you start a gateway:[^]*valid again/,
        ),
      });
      await drill.addGateway();
      await expect(connect({ url: drill.url, token })).rejects.toMatchObject({ code: 'unauthenticated' });
      await owner.send('news', 'new');
      await expectTexts(await collect(reader, 'news'), ['after the snapshot', 'new']);
    }),
);

test.concurrent(
  'a subscription that was ended since the backup is paused, and a second restore lists what came after the first',
  () =>
    Drill.run(async (drill) => {
      const [owner, reader] = [await drill.member('owner'), await drill.member('reader')];
      await open(owner, 'news', reader);
      await outlastProbation(drill, owner, 'news', reader);
      await drill.backUp();
      await owner.subscriptions.remove('news', reader.member);
      await eventually(
        async () =>
          expect(await drill.query(`SELECT FROM queue_states WHERE name LIKE '%.reader.%'`)).toEqual([]),
        30_000,
      );
      await drill.stopGateways();
      const original = drill.environment;
      drill.environment = await drill.load();
      expect((await drill.restore()).paused).toEqual([{ channel: 'news', member: reader.member }]);
      await expect(drill.addGateway(original)).rejects.toThrow('set back');
      await drill.addGateway();
      expect(await owner.subscriptions.status('news', reader.member)).toMatchObject({ paused: true });
      const { id } = await owner.send('news', 'between the two');
      await drill.stopGateways();

      drill.environment = await drill.load();
      await expect(drill.restore()).rejects.toThrow('--force');
      const { losses } = await drill.restore('--force');
      expect(losses).toMatchObject([{ cause: 'other-incarnation', sender: owner.member, ids: [id] }]);
    }),
);

test.concurrent('work that was under way is neither doubled nor misreported', () =>
  Drill.run(async (drill) => {
    const [owner, reader] = await Promise.all([drill.member('owner'), drill.member('reader')]);
    for (const name of ['orders', 'live', 'bulletins']) await open(owner, name, reader);
    await owner.extensions.enable('bulletins', 'history', {});
    await owner.send('bulletins', 'read in the feed');
    const headers = { authorization: basic(reader.member, password) };
    await (await fetch(`${drill.url}/v1/channels/bulletins/feed`, { headers })).text();
    const source = new SequenceSource(`${drill.url}/v1/channels/orders/soap`, basic(owner.member, password));
    const sendInSequence = (number: number) =>
      source.send(number, `<Text xmlns="urn:quayside:soap">${number}</Text>`);
    await source.create();
    await sendInSequence(2);
    const transaction = await owner.transactions.begin({ timeoutSeconds: 600 });
    transaction.send('orders', 'committed');
    await outlastProbation(drill, owner, 'live', reader);
    const taken = await owner.send('live', 'taken');
    await drill.backUp();

    await transaction.commit();
    await sendInSequence(1);
    await owner.send('orders', 'last');
    // The message comes by the shortcut, so that only the owner queue has it when the gateway dies.
    const live: Message[] = [];
    await reader.receive('live', (message) => live.push(message) === 2 && drill.killGateway());
    await eventually(async () =>
      expect((await owner.track(taken.id)).recipients).toMatchObject([{ status: 'acknowledged' }]),
    );
    const unsettled = owner.send('live', 'unsettled');
    await expectTexts(live, ['taken', 'unsettled']);
    await drill.killGateway();

    drill.environment = await drill.load();
    // As if the restore came late, and the backup had fallen between a commit and the settling of its acknowledgement.
    await drill.query(`
      UPDATE transactions SET expires_at = now();
      INSERT INTO transactions (id, initiator_id, allows_held, incarnation, expires_at, outcome)
        VALUES ('taking', 1, false, 1, now(), 'committed');
      INSERT INTO enlisted_messages SELECT readers.id, ${taken.sequence}, 'taking'
        FROM readers JOIN channels ON channels.id = channel_id WHERE name = 'live' AND member_id <> owner_id`);
    expect((await drill.restore()).losses).toEqual([]);
    await drill.addGateway();
    const { id } = await unsettled;
    await eventually(() => expect(live.at(-1)).toMatchObject({ id, redelivered: true }), 30_000);
    expect(await owner.transactions.get(transaction.id, { waitSeconds: 10 })).toMatchObject({
      status: 'aborted',
      reason: expect.stringContaining('it may have committed'),
    });
    expect((await sendInSequence(3)).text).toContain(':SequenceTerminated<');
    await eventually(async () => expect(await drill.query('SELECT FROM sequence_messages')).toEqual([]));
    await owner.send('orders', 'new');
    await expectTexts(await collect(reader, 'orders'), ['committed', '1', '2', 'last', 'new']);
    expect((await owner.subscriptions.status('bulletins', reader.member)).backlog).toMatchObject({
      messages: 0,
    });
  }),
);

test.concurrent(
  "the options in a database's URL apply, except where the gateway relies on its own",
  async () => {
    const url = new URL(process.env.TEST_DATABASE_URL!);
    url.searchParams.set('options', '-c work_mem=7MB -c DateStyle=German');
    url.searchParams.set('idle_in_transaction_session_timeout', '60000');
    const database = new Database(url.href, 1);
    const names = ['work_mem', 'DateStyle', 'jit', 'idle_in_transaction_session_timeout'];
    const rows = await database
      .query<{ value: string }>('SELECT current_setting(unnest($1::text[])) AS value', [names])
      .finally(() => database.close());
    expect(rows.map(({ value }) => value)).toEqual(['7MB', expect.stringMatching(/^ISO/), 'off', '4s']);
  },
);

test.concurrent('a restore refuses a database into which no backup was loaded', async () => {
  expect(await quayside(await freshEnvironment(), 'restore')).toMatchObject({
    code: 5,
    stderr: expect.stringContaining('pg_restore'),
  });
});
