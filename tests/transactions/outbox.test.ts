import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { builtProgram } from '../../cli/launcher/gateway-process.js';
import { relayProcess } from '../../cli/launcher/relay-process.js';
import { connect, generateKeys, limits } from '../../sdk/index.js';
import { install, outbox } from '../../sdk/postgres/index.js';
import { wired } from '../faults/proxies.js';
import { numerals } from '../faults/scene.js';
import { password, unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { newChannel, type Office, stoppingAt, useOffices } from './outbox-office.js';

// A test shares its time with those that run beside it.
jest.setTimeout(60_000);

const { system, open, onEnd } = useOffices();

const setAsideIn = (office: Office) =>
  office.rows(
    'SELECT left(body, 20) AS body, status, code, reason FROM quayside_app.outbox_set_aside ORDER BY id',
  );

describe('an outbox', () => {
  test.concurrent(
    'sends what commits, with all that was said of it, and nothing that rolls back',
    async () => {
      const office = await open();
      const bytes = randomBytes(300);
      const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
      const described = {
        type: 'filed',
        correlationId: 'c',
        orderingKey: 'o',
        headers: { ü: '"' },
        traceparent,
      };
      await office.transaction(async (client) => {
        await outbox(client).send(office.channel, 'undone');
        await client.query('ROLLBACK');
      });
      await office.transaction(async (client) => {
        await client.query('SAVEPOINT attempt');
        await outbox(client).send(office.channel, 'undone too');
        await client.query('ROLLBACK TO attempt');
        await outbox(client).send(office.channel, { name: 'Café' }, { ...described, expiresInSeconds: 600 });
        await outbox(client).send(office.channel, bytes);
        await outbox(client).send(office.channel, '');
        for (let times = 0; times < 2; times++)
          await outbox(client).send(office.channel, 'keyed', { idempotencyKey: 'k' });
      });
      await office.insert(['C:\\new \\x41 😀']);
      await office.relay();

      await eventually(() => expect(office.received).toHaveLength(5));
      const [json, binary, ...texts] = office.received;
      expect(json).toMatchObject({
        ...described,
        sender: office.sender.member,
        contentType: 'application/json',
        expiresAt: expect.any(String),
      });
      expect(json.json()).toEqual({ name: 'Café' });
      expect(binary).toMatchObject({ body: bytes, contentType: 'application/octet-stream', type: null });
      expect(texts.map((message) => message.text())).toEqual(['', 'keyed', 'C:\\new \\x41 😀']);
      await office.untilEmpty();
    },
  );

  test.concurrent(
    'keeps the order of commits, not of inserts, and an open transaction holds up nothing',
    async () => {
      const office = await open();
      await office.transaction(async (last) => {
        await office.insert(['last 1'], office.channel, last);
        await office.transaction(async (second) => {
          await office.insert(['second'], office.channel, second);
          await office.insert(['first']);
        });
        await office.relay();
        await eventually(() => expect(office.texts).toEqual(['first', 'second']));
        await office.insert(['last 2'], office.channel, last);
      });
      await office.expectExactly(['first', 'second', 'last 1', 'last 2']);
    },
  );

  test.concurrent(
    'keeps that order among many writers and two relays, and makes no writer fail',
    async () => {
      const office = await open();
      const other = await newChannel(office.sender, office.reader);
      const elsewhere: string[] = [];
      await office.reader.receive(other, (message) => elsewhere.push(message.text()));
      await office.rows('CREATE TABLE ledger (turns integer, names text[]); INSERT INTO ledger VALUES (0)');
      await Promise.all([
        office.relay(),
        office.relay(office.openPool(), await system.connect(office.sender.member)),
      ]);
      const write = async (writer: string) => {
        const channels = Number(writer) % 2 ? [office.channel, other] : [other, office.channel];
        for (const turn of numerals(40)) {
          await office.transaction(async (client) => {
            for (const channel of channels) await office.insert([`${writer}.${turn}`], channel, client);
            // The row's lock lets only one commit at a time, and so the list is the order of commits.
            await client.query('UPDATE ledger SET names = names || $1::text', [`${writer}.${turn}`]);
          });
        }
      };
      await Promise.all(numerals(6).map(write));

      const [{ names }] = await office.rows('SELECT names FROM ledger');
      await office.expectExactly(names);
      await eventually(() => expect(elsewhere).toEqual(names));
      expect(office.errors).toEqual([]);
    },
  );

  test.concurrent(
    'takes rows from serializable and prepared transactions, and from a role that may only insert',
    async () => {
      const office = await open();
      const role = unique('writer').replace('-', '_');
      await office.rows(
        `CREATE ROLE ${role}; GRANT USAGE ON SCHEMA quayside_app TO ${role}; GRANT INSERT ON quayside_app.outbox TO ${role}`,
      );
      const serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
      await office.transaction(async (outer) => {
        await office.insert(['2'], office.channel, outer);
        await office.transaction((inner) => office.insert(['1'], office.channel, inner), serializable);
      }, serializable);
      await office.transaction(async (client) => {
        await office.insert(['4'], office.channel, client);
        await client.query(`PREPARE TRANSACTION '${role}'`);
      });
      await office.transaction(
        (client) => office.insert(['3'], office.channel, client),
        `BEGIN; SET LOCAL ROLE ${role}`,
      );
      await office.relay();
      await eventually(() => expect(office.texts).toEqual(['1', '2', '3']));
      await office.rows(`COMMIT PREPARED '${role}'`);
      await office.expectExactly(['1', '2', '3', '4']);
    },
  );

  test.concurrent(
    'refuses at once what it could never send, a change to a row, and tables of a newer version',
    async () => {
      const office = await open({ bare: true });
      await Promise.all([install(office.pool), install(office.pool), install(office.pool)]);
      const send = (options: object, body: unknown = 'x') =>
        outbox(office.pool).send(office.channel, body, options);
      await expect(send({ contentType: 'xml' })).rejects.toThrow('contentType must be a media type');
      await expect(send({ attachments: [{ path: 'plan.pdf' }] })).rejects.toThrow(
        'attachments cannot be sent',
      );
      await expect(send({}, Buffer.alloc(limits.bodyBytes + 1))).rejects.toMatchObject({ code: 'too_large' });
      await expect(office.rows(`INSERT INTO quayside_app.outbox (channel) VALUES ('c')`)).rejects.toThrow(
        'has_either_body_or_body_bytes',
      );
      await send({});
      await expect(office.rows(`UPDATE quayside_app.outbox SET channel = 'c'`)).rejects.toThrow(
        'cannot be changed',
      );

      await (await office.relay()).close();
      await expect(office.relay(office.pool, office.reader)).rejects.toThrow(
        `is relayed as ${office.sender.member}`,
      );
      await office.rows('UPDATE quayside_app.installation SET version = 99');
      await expect(office.relay()).rejects.toThrow('have version 99');
    },
  );
});

describe('a relay', () => {
  test.concurrent.each([
    ['after', 'take_claim'],
    ['after', 'WITH ORDINALITY'],
    ['before', 'settle_claim'],
    ['after', 'settle_claim'],
  ] as const)(
    'that stops %s %s is succeeded by another, and does no harm when it wakes',
    async (moment, text) => {
      const office = await open();
      const texts = numerals(5000);
      await office.insert(texts);
      const first = stoppingAt(office.pool, moment, text);
      const frozen = await office.relay(first.database);
      await first.stopped;
      await office.relay();
      await office.insert(['later']);
      await office.untilEmpty();
      first.wake();
      await frozen.close();
      await office.expectExactly([...texts, 'later']);
      expect(await setAsideIn(office)).toEqual([]);
    },
  );

  test.concurrent('keeps the numbers of a claim from which a row has been deleted', async () => {
    const office = await open();
    await office.insert(['truncated'], 'elsewhere');
    await office.rows('TRUNCATE quayside_app.outbox RESTART IDENTITY');
    await office.insert(['cancelled', ...numerals(7)]);
    await office.rows(`DELETE FROM quayside_app.outbox WHERE body = 'cancelled'`);
    const first = stoppingAt(office.pool, 'after', 'take_claim');
    await office.relay(first.database);
    await first.stopped;
    await office.rows(`DELETE FROM quayside_app.outbox WHERE body = '4'`);
    first.wake();
    await office.expectExactly(['0', '1', '2', '3', '5', '6']);
    // Those before are witnesses, whose ids come from their keys.
    expect(office.received.slice(3, 6).map(({ id }) => id.split('.')[1])).toEqual(['4', '6', '7']);
  });

  test.concurrent(
    'closes although its database does not answer, and leaves the rows to another',
    async () => {
      const office = await open();
      await office.insert(['waiting']);
      const first = stoppingAt(office.pool, 'before', 'settle_claim');
      const frozen = await office.relay(first.database);
      await first.stopped;
      await frozen.close();
      await office.relay();
      await office.expectExactly(['waiting']);
    },
  );

  test.concurrent(
    'sets aside rejected, malformed and oversized rows with the reason, and goes on behind them',
    async () => {
      const office = await open();
      const closed = await newChannel(office.reader, office.sender);
      const { channel } = office;
      const insert = (column: string, body: string, value: unknown) =>
        office.rows(`INSERT INTO quayside_app.outbox (channel, body, ${column}) VALUES ($1, $2, $3)`, [
          channel,
          body,
          value,
        ]);
      await office.insert(['before']);
      await insert('content_type', 'type', 'xml');
      await insert('headers', 'headers', '{"count": 1}');
      await insert('options', 'options', '{"expiresIn": 5}');
      await insert('options', 'list', '[]');
      await insert('options', 'stray reply', '{"reply": {"to": "nothing"}}');
      await office.insert(['x'.repeat(limits.bodyBytes + 1), 'y'.repeat(3 * limits.bodyBytes)]);
      await office.insert(['nowhere'], 'no-such-channel');
      await office.insert(['no right'], closed);
      await office.insert(['after']);
      await office.relay();

      await office.expectExactly(['before', 'after']);
      const rejected = (body: string, code: string, reason: string) => ({
        body,
        status: 'rejected',
        code,
        reason: expect.stringContaining(reason),
      });
      expect(await setAsideIn(office)).toEqual([
        rejected('type', 'invalid_request', 'contentType must be a media type'),
        rejected('headers', 'invalid_request', 'headers.count must be a string'),
        rejected('options', 'invalid_request', '"expiresIn"'),
        rejected('list', 'invalid_request', 'options must be an object'),
        rejected('stray reply', 'forbidden', 'is not a request'),
        rejected('x'.repeat(20), 'too_large', String(limits.bodyBytes)),
        rejected('y'.repeat(20), 'too_large', String(limits.bodyBytes)),
        rejected('nowhere', 'not_found', 'no-such-channel'),
        rejected('no right', 'forbidden', 'may not write'),
      ]);
      expect(office.setAside).toHaveLength(9);

      await office.rows(
        `UPDATE quayside_app.outbox_set_aside SET content_type = 'text/xml' WHERE body = 'type'`,
      );
      await office.rows(
        `SELECT quayside_app.send_again(id) FROM quayside_app.outbox_set_aside WHERE body = 'type'`,
      );
      await eventually(() => expect(office.received.at(-1)).toMatchObject({ contentType: 'text/xml' }));
      expect(await setAsideIn(office)).toHaveLength(8);
    },
  );

  test.concurrent('keeps a held row until the owner has decided, and surfaces a refusal', async () => {
    const office = await open();
    const owner = await system.member('owner');
    const moderated = await newChannel(owner, office.reader);
    await owner.subscriptions.set(moderated, office.sender.member, { right: 'write' });
    await office.insert(['welcome', 'unwelcome'], moderated);
    await office.relay();
    await eventually(async () =>
      expect(await setAsideIn(office)).toMatchObject([{ status: 'held' }, { status: 'held' }]),
    );
    expect(office.setAside).toEqual([]);

    const [welcome, unwelcome] = await all(owner.held.list(moderated));
    await owner.held.approve(moderated, welcome.id);
    await owner.held.reject(moderated, unwelcome.id, 'Not here');
    const verdict = { status: 'rejected', reason: expect.stringContaining('Not here') };
    await eventually(async () =>
      expect(await setAsideIn(office)).toMatchObject([{ body: 'unwelcome', ...verdict }]),
    );
    await eventually(() => expect(office.setAside).toMatchObject([{ messageId: unwelcome.id, ...verdict }]));
  });

  test.concurrent(
    'keeps the rows of a channel whose verdicts are late, and relays other channels meanwhile',
    async () => {
      const office = await open();
      const slow = await newChannel(office.sender, office.reader);
      await office.listen(slow);
      await office.sender.send(slow, 'opening');
      const holder = new pg.Client(system.environment.QUAYSIDE_DATABASE_URL);
      await holder.connect();
      onEnd(() => holder.end());
      await holder.query('BEGIN');
      await holder.query(
        'SELECT FROM channel_heads WHERE channel_id = (SELECT id FROM channels WHERE name = $1) FOR UPDATE',
        [slow],
      );

      await office.insert(['slow 1', 'slow 2'], slow);
      await office.relay();
      await eventually(async () =>
        expect(await office.rows('SELECT FROM quayside_app.outbox_claims')).toHaveLength(1),
      );
      expect(await office.sender.send(slow, 'direct')).toMatchObject({ status: 'queued' });
      await office.insert(['quick']);
      await eventually(() => expect(office.texts).toEqual(['opening', 'quick']));
      await eventually(async () =>
        expect(await office.rows('SELECT body FROM quayside_app.outbox ORDER BY id')).toEqual([
          { body: 'slow 1' },
          { body: 'slow 2' },
        ]),
      );

      await holder.query('ROLLBACK');
      await eventually(() => expect(office.texts).toHaveLength(5));
      await office.untilEmpty();
      expect(office.texts.filter((text) => text.startsWith('slow'))).toEqual(['slow 1', 'slow 2']);
    },
  );

  test.concurrent('goes on after its links to the gateway and to its database were cut', async () => {
    const office = await open();
    const [gateway, database] = [await wired(system.url), await wired(office.url)];
    const relay = stoppingAt(office.openPool(database.url), 'after', 'WITH ORDINALITY');
    await office.insert(numerals(10));
    await office.relay(relay.database, await system.connect(office.sender.member, gateway.url));
    await relay.stopped;
    gateway.wire.blackHole();
    relay.wake();
    await office.insert(numerals(10, 10));
    for (const { wire } of [gateway, database]) wire.cut();
    gateway.wire.restore();
    await office.expectExactly(numerals(20));
  });

  test.concurrent('signs and encrypts, once, also when another has to send the same rows again', async () => {
    const office = await open({ bare: true });
    const withKeys = async (member: string) => {
      const gateway = await connect({ url: system.url, member, password, keys: await generateKeys() });
      onEnd(() => gateway.close());
      await gateway.keys.register();
      return gateway;
    };
    const [sender, reader] = [await withKeys(office.sender.member), await withKeys(office.reader.member)];
    for (const name of ['signing', 'encryption']) await sender.extensions.enable(office.channel, name);
    await reader.receive(office.channel, (message) => office.received.push(message));
    await install(office.pool);
    await office.insert(numerals(20));
    const first = stoppingAt(office.pool, 'before', 'settle_claim');
    await office.relay(first.database, sender);
    await first.stopped;
    await office.insert(['20']);
    await office.relay(office.pool, sender);
    await office.untilEmpty();
    first.wake();

    await eventually(() => expect(office.texts).toEqual(numerals(21)));
    for (const message of office.received)
      expect(message).toMatchObject({ encrypted: true, verification: { status: 'verified' } });
    expect(await setAsideIn(office)).toEqual([]);

    // One without keys asks first, so the channel has no plaintext to reject.
    await sender.extensions.disable(office.channel, 'signing');
    const keyless = await office.copy();
    await keyless.insert(['21']);
    await keyless.relay();
    await eventually(() => expect(office.texts).toEqual(numerals(22)));
    const rejections = `SELECT FROM journal WHERE status = 'rejected' AND channel_id = (SELECT id FROM channels WHERE name = $1)`;
    expect(await system.query(rejections, [office.channel])).toEqual([]);
  });
});

describe('a database that is restored or copied', () => {
  test.concurrent(
    'repeats none of the rows that were relayed since, and loses none of its new ones',
    async () => {
      const office = await open();
      await office.insert(['claimed 1', 'claimed 2']);
      const first = stoppingAt(office.pool, 'after', 'take_claim');
      await office.relay(first.database);
      await first.stopped;
      const waiting = numerals(5000);
      await office.insert(waiting);
      const backup = await office.copy();
      await office.insert(['lost with the original']);
      await office.relay();
      await office.untilEmpty();
      first.wake();

      await backup.insert(['new 1', 'new 2']);
      await backup.relay();
      await backup.untilEmpty();
      await office.expectExactly([
        'claimed 1',
        'claimed 2',
        ...waiting,
        'lost with the original',
        'new 1',
        'new 2',
      ]);
      // The first is the witness, whose outcome the gateway has told.
      const doubted = await setAsideIn(backup);
      expect(doubted.map(({ body, status }) => `${body} ${status}`)).toEqual(
        waiting.slice(1).map((body) => `${body} in_doubt`),
      );
    },
  );

  test.concurrent.each([
    ['is malformed', false],
    ['was behind a commit that the backup lacks', true],
  ])('repeats none if the first waiting row %s', async (_case, lacksCommit) => {
    const office = await open();
    const rows = `INSERT INTO quayside_app.outbox (channel, content_type, body) SELECT $1, unnest($2::text[]), unnest($3::text[])`;
    const early = lacksCommit ? numerals(5, 100) : [];
    await office.insert(early);
    await office.rows(rows, [office.channel, lacksCommit ? [] : ['xml'], numerals(10)]);
    const backup = await office.copy();
    await backup.rows(
      `WITH unseen AS (DELETE FROM quayside_app.outbox WHERE body = ANY ($1) RETURNING id)
       DELETE FROM quayside_app.outbox_line WHERE id IN (TABLE unseen)`,
      [early],
    );
    await office.relay();
    await office.untilEmpty();
    await backup.relay();
    await backup.untilEmpty();
    await office.expectExactly([...early, ...numerals(10).slice(lacksCommit ? 0 : 1)]);
  });

  test.concurrent('sends the rows that nobody has relayed', async () => {
    const office = await open();
    await office.rows(
      `INSERT INTO quayside_app.outbox (channel, body, content_type) VALUES ($1, '', 'xml')`,
      [office.channel],
    );
    await office.insert(['after a malformed one']);
    await outbox(office.pool).send(office.channel, 'keyed', { idempotencyKey: 'k' });
    await office.sender.send(office.channel, 'keyed', { idempotencyKey: 'k' });
    await office.insert(numerals(10));
    const moved = await office.copy();
    await office.rows('DELETE FROM quayside_app.outbox');
    await moved.relay();
    await moved.untilEmpty();
    await office.expectExactly(['keyed', 'after a malformed one', ...numerals(10)]);
  });

  test.concurrent(
    'sets aside a claim that the gateway may have forgotten, but sends old rows that were never claimed',
    async () => {
      const office = await open();
      await office.insert(['claimed']);
      await office.rows(
        'SELECT FROM quayside_app.take_claim($1, gen_random_uuid(), $2, false, 10, 1000, 1000)',
        [office.channel, []],
      );
      await office.rows(
        `UPDATE quayside_app.outbox_claims SET (exposed_since, taken_at) = (now() - interval '31 days', now() - interval '31 days')`,
      );
      await office.rows(
        `INSERT INTO quayside_app.outbox (channel, body, created_at) VALUES ($1, 'old', now() - interval '31 days')`,
        [office.channel],
      );
      await office.relay();
      await office.expectExactly(['old']);
      expect(await setAsideIn(office)).toMatchObject([{ body: 'claimed', status: 'in_doubt' }]);
    },
  );
});

describe('quayside relay', () => {
  const run = (args: string[], env = {}) =>
    promisify(execFile)(process.execPath, [builtProgram, 'relay', ...args], { env });

  test.concurrent(
    'relays, with its keys, the tables that it has printed; logs a rejection; and stops when told',
    async () => {
      const office = await open({ bare: true });
      const folder = await mkdtemp(join(tmpdir(), 'quayside-relay-'));
      onEnd(() => rm(folder, { recursive: true }));
      const keys = await generateKeys();
      await writeFile(join(folder, 'keys'), JSON.stringify(keys));
      await (await system.connect(office.sender.member)).keys.register(keys);
      await office.listen();
      await office.rows((await run(['--print-sql'])).stdout);
      await office.insert(['signed']);
      await office.insert(['private words'], 'no-such-channel');

      const settings = {
        QUAYSIDE_URL: system.url,
        QUAYSIDE_MEMBER: office.sender.member,
        QUAYSIDE_PASSWORD: password,
        QUAYSIDE_OUTBOX_URL: office.url,
      };
      const relay = relayProcess(settings, join(folder, 'log'), ['--keys', join(folder, 'keys')]);
      await relay.start();
      await office.expectExactly(['signed']).finally(() => relay.stop());
      expect(office.received[0].verification).toMatchObject({ status: 'verified' });
      const log = await readFile(join(folder, 'log'), 'utf8');
      expect(log).toMatch(/"code":"not_found".*A row is set aside[^]*The relay has stopped/);
      expect(log).not.toContain('private words');
    },
  );

  test.concurrent('says which setting is missing', async () => {
    await expect(run([])).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining('QUAYSIDE_OUTBOX_URL'),
    });
  });
});
