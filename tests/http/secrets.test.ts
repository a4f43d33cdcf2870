import { createHash } from 'node:crypto';
import { Writable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import winston from 'winston';
import { createLog } from '../../platform/log.js';
import { answer, useEndpoints } from '../support/endpoint.js';
import { password, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { basic, expectProblem, HttpClient } from './client.js';
import { useScene } from './scene.js';

const scene = useScene();
const { system } = scene;
const listen = useEndpoints();

async function register() {
  const name = unique('member');
  await system.admin.members.register({ name, password });
  return name;
}

async function everyRow() {
  const tables = await system.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
  const selects = tables.map(({ tablename }) => `SELECT row::text FROM "${tablename}" AS row`);
  return JSON.stringify(await system.query(selects.join(' UNION ALL ')));
}

describe('the database', () => {
  test('holds salted argon2id hashes of passwords, and hashes of tokens and invitations', async () => {
    const { invitation } = await system.admin.members.register({ name: 'invited' });
    await scene.stranger.call('POST', '/v1/visitor/registrations', { json: { name: 'hopeful', password } });
    const token = scene.sender.authorization!.replace('Bearer ', '');

    const members = await system.query(
      "SELECT password_hash FROM members WHERE name IN ('sender', 'reader')",
    );
    for (const member of members)
      expect(member.password_hash).toMatch(/^\$argon2id\$v=19\$m=19456,t=2,p=1\$/);
    expect(members[0]).not.toEqual(members[1]);

    const rows = await everyRow();
    for (const secret of [token, invitation!]) {
      expect(rows).toContain(createHash('sha256').update(secret).digest('base64url'));
    }
    for (const secret of [token, invitation!, password]) {
      expect(rows).not.toContain(secret);
      expect(rows).not.toContain(Buffer.from(secret).toString('hex'));
    }
  });

  test("holds a webhook's secrets only sealed, in the audit trail and the attempts too", async () => {
    const member = await system.member('hooked');
    const { url } = await listen((call) => answer(call, 401, {}, call.headers.authorization));
    const bearerToken = unique('token');
    const first = await member.webhooks.set(member.mailbox, { url, bearerToken });
    const second = await member.webhooks.rotateSecret(member.mailbox);
    await system.admin.send(member.mailbox, 'refused');
    await eventually(async () =>
      expect((await member.webhooks.get(member.mailbox)).failures).toBeGreaterThan(0),
    );

    const rows = await everyRow();
    for (const secret of [bearerToken, first.secret!.slice(6), second.secret!.slice(6)]) {
      expect(rows).not.toContain(secret);
      expect(rows).not.toContain(Buffer.from(secret).toString('hex'));
    }
    await member.webhooks.remove(member.mailbox);
  });
});

describe('the log', () => {
  test('holds no password, token or body, even when the gateway fails', async () => {
    let logged = '';
    const stream = new Writable({ write: (line, _encoding, done) => done(void (logged += line)) });
    const log = createLog('debug').clear().add(new winston.transports.Stream({ stream }));
    const gateway = await system.addGateway({}, log);
    const stranger = new HttpClient(gateway.url);
    const sender = await stranger.as('sender', password);
    const admin = await stranger.as('admin', password);
    const body = 'a confidential body';

    await stranger.call('POST', '/v1/sessions', { json: { name: password, password } });
    await stranger.call('GET', '/v1/policy', { headers: { authorization: basic('sender', password) } });
    const garbled = await stranger.call('POST', '/v1/sessions', { body: `{"password": ${password}}` });
    expect(garbled.json.detail).toBe('body is not JSON');
    await sender.call('POST', scene.messagesPath, { body });
    await scene.receive();

    // PostgreSQL quotes the whole row when it refuses one.
    await system.query(`ALTER TABLE members ADD CONSTRAINT broken CHECK (name <> 'unlucky');
      ALTER TABLE attachment_chunks ADD CONSTRAINT broken CHECK (false)`);
    const failures = [
      await admin.call('POST', '/v1/members', { json: { name: 'unlucky', password } }),
      await sender.call('POST', '/v1/attachments', { body }),
    ];
    for (const failure of failures)
      expectProblem(failure, 500, /^The gateway failed; its log has the cause$/);
    await gateway.stop();

    await eventually(() => expect(logged).toMatch(/members.*broken[^]*attachment_chunks.*broken/));
    const { QUAYSIDE_SECRET_KEY, QUAYSIDE_AMQP_URL, QUAYSIDE_DATABASE_URL } = system.environment;
    const serverPasswords = [QUAYSIDE_AMQP_URL, QUAYSIDE_DATABASE_URL].map((url) => new URL(url).password);
    const tokens = [sender, admin].map(({ authorization }) => authorization!.replace('Bearer ', ''));
    for (const secret of [password, body, '$argon2id', QUAYSIDE_SECRET_KEY, ...serverPasswords, ...tokens]) {
      expect(logged).not.toContain(secret);
      expect(logged).not.toContain(Buffer.from(secret).toString('hex'));
    }
  });
});

describe('failed logins', () => {
  const logIn = (client: HttpClient, name: string, given: string, address = '192.0.2.1') =>
    client.call('POST', '/v1/sessions', {
      json: { name, password: given },
      headers: { 'x-forwarded-for': address },
    });

  async function failFiveTimes(client: HttpClient, name: string) {
    for (let attempt = 0; attempt < 5; attempt++) {
      expectProblem(await logIn(client, name, 'a guess'), 401, 'The name or password is wrong');
    }
  }

  test('are slowed after five, alike for names that do not exist, whatever address they claim', async () => {
    const names = [await register(), 'nobody'];
    await Promise.all(
      names.map(async (name) => {
        await failFiveTimes(scene.stranger, name);
        const answer = await logIn(scene.stranger, name.toUpperCase(), 'a guess', '192.0.2.2');
        expectProblem(answer, 429, 'Too many logins');
        expect(answer.headers['retry-after']).toBe('1');
      }),
    );
  });

  test("do not bar the right password, even from the stranger's address", async () => {
    const name = await register();
    await failFiveTimes(scene.stranger, name);
    expect((await logIn(scene.stranger, name, password)).status).toBe(201);
  });

  test('in a burst get only five guesses, and do not hold up the member at another address', async () => {
    const name = await register();
    const proxied = new HttpClient((await system.addGateway({ QUAYSIDE_TRUSTED_PROXIES: '127.0.0.1' })).url);
    const guesses = Array.from({ length: 30 }, () => logIn(proxied, name, 'a guess'));
    let isOver = false;
    const burst = Promise.all(guesses).finally(() => (isOver = true));
    await Promise.race(guesses);

    expect((await logIn(proxied, name, password, '192.0.2.2')).status).toBe(201);
    expect(isOver).toBe(false);
    const statuses = (await burst).map(({ status }) => status);
    expect(statuses.sort()).toEqual([...Array(5).fill(401), ...Array(25).fill(429)]);
  });
});
