import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { removeOldDecisions } from '../../broker/transactions/chores.js';
import { loopback, portChooser } from '../../cli/launcher/ports.js';
import { preparePostgres } from '../../cli/launcher/postgres.js';
import { executableFolders, postgresProgram } from '../../cli/launcher/programs.js';
import type { Gateway, Transaction } from '../../sdk/index.js';
import { participate } from '../../sdk/postgres/index.js';
import { Scene } from '../faults/scene.js';
import { HttpClient } from '../http/client.js';
import { freshEnvironment, password, query, unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';

let scene: Scene, admin: Gateway, watcher: Gateway;
let bank: Awaited<ReturnType<typeof agency>>, treasury: typeof bank;
const cleanUps: (() => unknown)[] = [];

/** A member with a database of its own. */
async function agency(name: string) {
  await admin.members.register({ name, password });
  const gateway = await scene.connect(name);
  const databaseUrl = (await freshEnvironment()).QUAYSIDE_DATABASE_URL;
  const pool = new pg.Pool({ connectionString: databaseUrl, max: 20 });
  await pool.query('CREATE TABLE entries (name text)');
  const errors: unknown[] = [];
  const start = () =>
    participate(gateway, pool, { recoverEveryMs: 3_600_000, onError: (error) => errors.push(error) });
  const ledger = await start();
  const prepared = async () =>
    (await pool.query('SELECT gid FROM pg_prepared_xacts WHERE database = current_database()')).rows.map(
      ({ gid }) => gid,
    );
  cleanUps.push(async () => {
    for (const id of await prepared()) await pool.query(`ROLLBACK PREPARED '${id}'`);
    await pool.end();
  });
  return {
    gateway,
    transactions: gateway.transactions,
    http: await new HttpClient(scene.url).as(name, password),
    databaseUrl,
    pool,
    ledger,
    errors,
    prepared,
    /** As an instance does when it starts. */
    recover: async () => (await start()).close(),
    enter: (transaction: Transaction, entry: string) =>
      ledger.prepare(transaction, (client) => client.query('INSERT INTO entries VALUES ($1)', [entry])),
    entries: async (prefix: string) =>
      (await pool.query('SELECT name FROM entries WHERE starts_with(name, $1)', [prefix])).rows
        .map(({ name }) => name)
        .sort(),
  };
}

/** A channel that both agencies write to, with the texts that have come from it. */
async function notices() {
  const channel = unique('notices');
  await watcher.channels.create({ name: channel, moderation: 'none' });
  for (const member of ['bank', 'treasury'])
    await watcher.subscriptions.set(channel, member, { right: 'write' });
  await watcher.subscriptions.set(channel, 'watcher');
  const texts = new Map<string, string>();
  await watcher.receive(channel, (message) =>
    texts.set(`${message.sequence}`, `${message.sender}: ${message.text()}`),
  );
  const expectOnly = async (expected: string[]) => {
    const { id } = await bank.gateway.send(channel, 'the end');
    await bank.gateway.track(id, { waitSeconds: 10 });
    await eventually(() => expect([...texts.values()]).toContain('bank: the end'));
    expect([...texts.values()].sort()).toEqual([...expected, 'bank: the end'].sort());
  };
  return { channel, expectOnly };
}

const withTreasury = { members: ['treasury'], timeoutSeconds: 600 };
const runOut = () => scene.query('UPDATE transactions SET expires_at = now() WHERE outcome IS NULL');

async function expectNothingLeft() {
  await eventually(async () => {
    await Promise.all([bank.recover(), treasury.recover()]);
    expect(await all(admin.transactions.list())).toEqual([]);
  });
  expect([...(await bank.prepared()), ...(await treasury.prepared())]).toEqual([]);
}

/** The treasury's part, by the bare protocol, up to its vote. */
async function prepareByHand(id: string, entry: string) {
  const { json: branch } = await treasury.http.call('POST', `/v1/transactions/${id}/branches`, {
    json: { resource: 'by hand' },
  });
  await query(
    treasury.databaseUrl,
    `BEGIN; INSERT INTO entries VALUES ('${entry}'); PREPARE TRANSACTION '${branch.id}'`,
  );
  const vote = (branches = [branch.id]) =>
    treasury.http.call('POST', `/v1/transactions/${id}/prepare`, { json: { branches } });
  return { branch, vote };
}

beforeAll(async () => {
  scene = new Scene(await freshEnvironment());
  await scene.addGateway();
  admin = await scene.connect('admin');
  await admin.members.register({ name: 'watcher', password });
  [bank, treasury, watcher] = await Promise.all([
    agency('bank'),
    agency('treasury'),
    scene.connect('watcher'),
  ]);
}, 60_000);

afterAll(async () => {
  await scene.stop();
  for (const cleanUp of cleanUps) await cleanUp();
});

describe('two databases and a session', () => {
  test('all commit together, through pg and TypeORM, and nothing shows before', async () => {
    const source = await new DataSource({ type: 'postgres', url: treasury.databaseUrl }).initialize();
    cleanUps.push(() => source.destroy());
    const ledger = await participate(treasury.gateway, source, { recoverEveryMs: 3_600_000 });
    const { channel, expectOnly } = await notices();
    let part;
    await treasury.gateway.serve(treasury.gateway.mailbox, async (request) => {
      part = await treasury.transactions.join(request.text(), async (transaction) => {
        await ledger.prepare(transaction, (manager) =>
          manager.transaction((inner) => inner.query(`INSERT INTO entries VALUES ('paid')`)),
        );
        transaction.send(channel, 'paid');
      });
    });
    await bank.transactions.run(async (transaction) => {
      await bank.enter(transaction, 'paid');
      await bank.gateway.request({ member: 'treasury' }, transaction.id);
      expect([await bank.entries('paid'), await treasury.entries('paid')]).toEqual([[], []]);
    }, withTreasury);
    expect(await bank.entries('paid')).toEqual(['paid']);
    expect(await part.ended).toMatchObject({ status: 'committed', messages: [{ status: 'published' }] });
    expect(await treasury.entries('paid')).toEqual(['paid']);
    await expectOnly(['treasury: paid']);
    expect(await all(admin.transactions.list())).toEqual([]);
  });

  test('a statement that failed is a vote against, even if its error was swallowed', async () => {
    const transaction = await bank.transactions.begin(withTreasury);
    await bank.enter(transaction, 'swallowed');
    const joining = treasury.transactions.join(transaction.id, (part) =>
      treasury.ledger.prepare(part, (client) => client.query('SELECT 1 / 0').catch(() => {})).catch(() => {}),
    );
    await expect(joining).rejects.toThrow('Nothing was prepared');
    await expect(transaction.commit()).rejects.toMatchObject({
      code: 'transaction_aborted',
      message: expect.stringContaining('treasury rolled it back'),
    });
    expect([await bank.entries('swallowed'), await bank.prepared()]).toEqual([[], []]);
  });

  test('a session that is refused at the decision rolls the databases back, and only its member learns why', async () => {
    const { channel, expectOnly } = await notices();
    await watcher.extensions.enable(channel, 'policy', {
      rules: [
        { name: 'secret', when: 'message.type == "bad"', action: 'reject', reason: 'It quotes the body' },
      ],
    });
    const transaction = await bank.transactions.begin(withTreasury);
    await bank.enter(transaction, 'refused');
    transaction.send(channel, 'refused');
    const { ended } = await treasury.transactions.join(transaction.id, async (part) => {
      await treasury.enter(part, 'refused');
      part.send(channel, 'refused', { type: 'bad' });
    });
    const reason = 'The part of treasury failed (rejected)';
    await expect(transaction.commit()).rejects.toMatchObject({
      message: `The transaction was aborted: ${reason}`,
    });
    expect((await admin.transactions.get(transaction.id)).reason).toBe(reason);
    expect((await ended)?.reason).toContain('It quotes the body');
    expect([await bank.entries('refused'), await treasury.entries('refused')]).toEqual([[], []]);
    await expectOnly([]);
    await expectNothingLeft();
  });

  test('a commit waits for every named member, and is aborted when the time is up', async () => {
    const late = await bank.transactions.begin(withTreasury);
    const early = await bank.http.call('POST', `/v1/transactions/${late.id}/commit?waitSeconds=0`);
    expect([early.status, early.json.status]).toEqual([202, 'committing']);
    const { ended } = await treasury.transactions.join(late.id, () => {});
    expect([(await ended)?.status, (await late.commit()).status]).toEqual(['committed', 'committed']);

    const { id } = (
      await bank.http.call('POST', '/v1/transactions', { json: { ...withTreasury, timeoutSeconds: 1 } })
    ).json;
    const { json } = await bank.http.call('POST', `/v1/transactions/${id}/commit`);
    expect(json).toMatchObject({
      code: 'transaction_aborted',
      detail: expect.stringMatching(/time ran out.*treasury/),
    });
    await expect(treasury.transactions.join(id, () => {})).rejects.toMatchObject({
      code: 'transaction_aborted',
    });
  });

  test('a commit whose answer cannot be had says so, and its outcome can be learnt', async () => {
    const impatient = await scene.connect('bank', scene.url, { timeoutMs: 200 });
    const transaction = await impatient.transactions.begin();
    transaction.send({ member: 'watcher' }, 'lost answer');
    const { fetch } = globalThis;
    const losing = jest.spyOn(globalThis, 'fetch').mockImplementation(async (url, request) => {
      const response = await fetch(url, request);
      if (String(url).includes(transaction.id)) throw new TypeError('The answer was lost');
      return response;
    });
    const committing = transaction.commit().finally(() => losing.mockRestore());
    await expect(committing).rejects.toMatchObject({ code: 'unavailable', details: { id: transaction.id } });
    expect(await bank.transactions.get(transaction.id)).toMatchObject({
      status: 'committed',
      messages: [{ sequence: 1 }],
    });
  });

  test('a database joins once, and a vote that leaves a branch out aborts', async () => {
    const twice = bank.transactions.run(async (transaction) => {
      await bank.enter(transaction, 'twice');
      await bank.enter(transaction, 'twice');
    });
    await expect(twice).rejects.toThrow('has joined the transaction already');
    const transaction = await bank.transactions.begin(withTreasury);
    expect((await (await prepareByHand(transaction.id, 'twice')).vote([])).status).toBe(400);
    await expect(transaction.commit()).rejects.toMatchObject({ code: 'transaction_aborted' });
    await expectNothingLeft();
    expect([await bank.entries('twice'), await treasury.entries('twice')]).toEqual([[], []]);
  });

  test('a server without prepared transactions is refused, with the remedy', async () => {
    const directory = await mkdtemp(join(tmpdir(), 'quayside-unprepared-'));
    const port = await portChooser()();
    const server = await preparePostgres(directory, postgresProgram().findIn(executableFolders())!, {
      port,
      password,
    });
    server['description'].command.args.push('-c', 'max_prepared_transactions=0');
    await server.start();
    const pool = new pg.Pool({ host: loopback, port, user: 'quayside', password, database: 'postgres' });
    cleanUps.push(() =>
      pool
        .end()
        .then(() => server.stop())
        .then(() => rm(directory, { recursive: true })),
    );
    await expect(participate(bank.gateway, pool)).rejects.toThrow(/max_prepared_transactions is 0.*restart/);
  });
});

describe('the coordinator', () => {
  test('only participants take part, see and resolve, each in its own role', async () => {
    const outsider = await new HttpClient(scene.url).as('watcher', password);
    const transaction = await bank.transactions.begin(withTreasury);
    const at = `/v1/transactions/${transaction.id}`;
    const { branch, vote } = await prepareByHand(transaction.id, 'roles');
    const statusOf = async (client: HttpClient, method: string, path: string, json?: object) =>
      (await client.call(method, path, { json })).status;
    for (const action of ['commit', 'prepare', 'rollback', 'abort', 'forget', 'members/bank/messages'])
      expect([action, await statusOf(outsider, 'POST', `${at}/${action}`)]).toEqual([action, 403]);
    expect(await statusOf(outsider, 'POST', `${at}/branches`, { resource: 'mine' })).toBe(403);
    expect(await statusOf(outsider, 'POST', `${at}/acknowledge`, { malformed: true })).toBe(400);
    expect(await statusOf(outsider, 'GET', at)).toBe(403);
    expect(await all(watcher.transactions.list())).toEqual([]);
    expect(await statusOf(treasury.http, 'POST', `${at}/commit`)).toBe(403);
    expect(await statusOf(bank.http, 'POST', `${at}/prepare`)).toBe(403);
    for (const method of ['GET', 'DELETE'])
      expect(await statusOf(bank.http, method, `/v1/branches/${branch.id}`)).toBe(403);

    expect((await vote()).status).toBe(200);
    expect(await statusOf(treasury.http, 'POST', `${at}/rollback`)).toBe(409);
    expect(await statusOf(treasury.http, 'DELETE', `/v1/branches/${branch.id}`)).toBe(409);
    await transaction.commit();
    await (await participate(bank.gateway, treasury.pool)).close();
    expect(await treasury.prepared()).toEqual([branch.id]);
    await expectNothingLeft();
    expect(await treasury.entries('roles')).toEqual(['roles']);
  });

  test('operators see what is in doubt, and can abort it or forget it, on the record', async () => {
    const [open, voted] = [
      await bank.transactions.begin(withTreasury),
      await bank.transactions.begin(withTreasury),
    ];
    const { branch, vote } = await prepareByHand(voted.id, 'doubt');
    await vote();
    const inDoubt = () => all(admin.transactions.list({ inDoubt: true }));
    expect(await inDoubt()).toMatchObject([
      {
        id: voted.id,
        inDoubt: true,
        participants: [
          { member: 'bank', voted: false },
          { member: 'treasury', voted: true, branches: [branch] },
        ],
      },
    ]);
    await expect(admin.transactions.forget(voted.id)).rejects.toMatchObject({ code: 'conflict' });
    await admin.transactions.abort(voted.id, 'The bank is down');
    await expect(voted.commit()).rejects.toThrow('The bank is down');
    expect(await inDoubt()).toMatchObject([{ status: 'aborted' }]);
    await treasury.pool.query(`ROLLBACK PREPARED '${branch.id}'`);
    await admin.transactions.forget(voted.id);
    expect(await inDoubt()).toEqual([]);
    await open.rollBack();
    await eventually(async () => {
      const actions = (await all(admin.audit.actions())).filter(
        ({ member, action }) => member !== 'watcher' && /Transaction|Branch/.test(action),
      );
      expect(actions.map(({ action }) => action).sort()).toEqual([
        'abortTransaction',
        'forgetTransaction',
        'forgetTransaction',
      ]);
    });
  });

  test('a decision is kept until every branch has applied it, and one that is gone is taken for an abort', async () => {
    const [committed, forgotten] = [
      await bank.transactions.begin(withTreasury),
      await bank.transactions.begin(withTreasury),
    ];
    await (await prepareByHand(committed.id, 'old commit')).vote();
    await committed.commit();
    await prepareByHand(forgotten.id, 'old abort');
    await forgotten.rollBack();
    await admin.transactions.forget(forgotten.id);
    await scene.query(
      `UPDATE transactions SET decided_at = decided_at - interval '31 days', finished_at = finished_at - interval '31 days'`,
    );
    await removeOldDecisions(scene);
    expect(await scene.query('SELECT id FROM transactions')).toEqual([{ id: committed.id }]);
    await expectNothingLeft();
    expect(await treasury.entries('old')).toEqual(['old commit']);
  });

  test('nothing is presumed of a branch whose decision a restore may have taken', async () => {
    const transaction = await bank.transactions.begin(withTreasury);
    const { branch, vote } = await prepareByHand(transaction.id, 'restored');
    await vote();
    // As if it had begun before the backup was made.
    await scene.query('UPDATE transactions SET incarnation = incarnation - 1 WHERE id = $1', [
      transaction.id,
    ]);
    await expect(transaction.commit()).rejects.toThrow('restored from a backup');
    await treasury.recover();
    expect(treasury.errors.splice(0)).toMatchObject([
      { message: expect.stringContaining('an operator must end it') },
    ]);
    expect(await treasury.prepared()).toEqual([branch.id]);
    await treasury.pool.query(`ROLLBACK PREPARED '${branch.id}'`);
    await admin.transactions.forget(transaction.id);
  });
});

describe('kill -9 at each step', () => {
  const steps = [
    { step: 'has its branch', after: '^POST .*/branches', commits: false },
    { step: 'has done its work', after: '^INSERT', commits: false },
    { step: 'has prepared', after: '^PREPARE', commits: false },
    { step: 'has voted', after: '^POST .*/(prepare|commit)', commits: true },
    { step: 'knows the outcome', after: '^GET /v1/branches', commits: true },
    { step: 'has committed', after: '^COMMIT PREPARED', commits: true },
  ];

  test('of the initiator and of the other member', async () => {
    const { channel, expectOnly } = await notices();
    const part = (name: string) => async (transaction: Transaction) => {
      await bank.enter(transaction, name);
      transaction.send(channel, name);
    };
    const asInitiator = steps.map((plan) => ({ ...plan, name: `killed: initiator ${plan.step}` }));
    const outcomes: Promise<string | undefined>[] = [];
    const asMember = [];
    for (const plan of steps) {
      const name = `killed: member ${plan.step}`;
      const transaction = await bank.transactions.begin(withTreasury);
      await part(name)(transaction);
      outcomes.push(
        transaction.commit().then(
          ({ status }) => status,
          ({ code }) => code,
        ),
      );
      asMember.push({ ...plan, name, id: transaction.id });
    }
    const plans = [...asInitiator, ...asMember];
    const login = { url: scene.url, member: 'treasury', password };
    const party = fork(
      new URL('two-phase-party.mjs', import.meta.url),
      [JSON.stringify({ login, databaseUrl: treasury.databaseUrl, channel, other: 'bank', plans })],
      { execArgv: [] },
    );
    cleanUps.unshift(() => party.kill('SIGKILL'));
    const stopped: string[] = [];
    const joined: ReturnType<Gateway['transactions']['join']>[] = [];
    party.on('message', (news: Record<string, string>) =>
      news.begun
        ? joined.push(bank.transactions.join(news.id, part(news.begun)))
        : stopped.push(news.stopped),
    );
    await eventually(() => expect(stopped).toHaveLength(plans.length), 40_000);
    party.kill('SIGKILL');
    await once(party, 'exit');
    const parts = await Promise.all(joined);

    expect(await treasury.prepared()).toHaveLength(6);
    await treasury.recover();
    // Those that had not voted are undecided, and must wait for the timeout.
    expect(await treasury.prepared()).toHaveLength(2);
    await runOut();
    expect(await Promise.all(outcomes)).toEqual(
      steps.map(({ commits }) => (commits ? 'committed' : 'transaction_aborted')),
    );
    await Promise.all(parts.map(({ ended }) => ended));
    await expectNothingLeft();
    const committed = plans
      .filter(({ commits }) => commits)
      .map(({ name }) => name)
      .sort();
    expect([await bank.entries('killed'), await treasury.entries('killed')]).toEqual([committed, committed]);
    await expectOnly(committed.flatMap((name) => [`bank: ${name}`, `treasury: ${name}`]));
  }, 90_000);

  test('of the coordinator', async () => {
    // Each transaction stops inside the gateway, at the statement that a trigger catches for it.
    const stops = [
      ['adding a branch', 'INSERT ON transaction_branches', 'transaction_id'],
      ['taking a vote', 'UPDATE OF vote ON transaction_participants', 'transaction_id'],
      ['keeping the acknowledged message', 'INSERT ON enlisted_messages', 'transaction_id'],
      ['writing the decision', 'UPDATE OF outcome ON transactions', 'id'],
      ['numbering the messages', 'UPDATE OF sequence ON pending', 'channel_id'],
      ['settling the acknowledged message', 'DELETE ON enlisted_messages', 'transaction_id'],
      ['finishing a branch', 'DELETE ON transaction_branches', 'transaction_id'],
    ];
    await scene.query(`
      CREATE TABLE stops (place integer, key text);
      CREATE FUNCTION stop() RETURNS trigger AS $$ BEGIN
        PERFORM pg_advisory_xact_lock_shared(7, place) FROM stops
          WHERE place = tg_argv[0]::integer AND key = coalesce(to_jsonb(new), to_jsonb(old))->>tg_argv[1];
        RETURN NULL;
      END $$ LANGUAGE plpgsql;
      ${stops.map(([, event, key], place) => `CREATE TRIGGER stop_${place} AFTER ${event} FOR EACH ROW EXECUTE FUNCTION stop(${place}, ${key})`).join(';')}`);
    const barrier = new pg.Client(scene.environment.QUAYSIDE_DATABASE_URL);
    await barrier.connect();
    cleanUps.push(() => barrier.end());
    await barrier.query('SELECT pg_advisory_lock(7, place) FROM generate_series(0, $1) AS place', [
      stops.length,
    ]);

    const cases = [];
    for (const [step] of stops) {
      const orders = unique('orders');
      await watcher.channels.create({ name: orders });
      await watcher.subscriptions.set(orders, 'bank');
      cases.push({
        name: `crashed: ${step}`,
        orders,
        order: await watcher.send(orders, 'pay'),
        ...(await notices()),
      });
    }
    const handled: string[] = [];
    const ended: Promise<unknown>[] = [];
    for (const [place, { name, orders, channel }] of cases.entries()) {
      await bank.gateway.receive(
        orders,
        async (order) => {
          await bank.transactions.run(async (transaction) => {
            await scene.query(
              'INSERT INTO stops SELECT $1, unnest(ARRAY[$2, id::text]) FROM channels WHERE name = $3',
              [place, transaction.id, channel],
            );
            await bank.enter(transaction, name);
            transaction.acknowledge(order);
            transaction.send(channel, name);
            const part = await treasury.transactions.join(transaction.id, async (own) => {
              await treasury.enter(own, name);
              own.send(channel, name);
            });
            ended.push(part.ended);
          }, withTreasury);
          handled.push(name);
        },
        { onError: (error) => handled.push(`${name}: ${error}`) },
      );
    }
    await eventually(async () => {
      const waiting =
        await scene.query(`SELECT DISTINCT objid FROM pg_locks JOIN pg_database ON oid = database
        WHERE locktype = 'advisory' AND classid = 7 AND NOT granted AND datname = current_database()`);
      expect(waiting).toHaveLength(stops.length);
    });

    await scene.gateways[0].kill();
    await scene.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'quayside'`,
    );
    await barrier.query('SELECT pg_advisory_unlock_all()');
    // This only spares the wait for its leases to run out.
    await scene.query(`UPDATE gateways SET seen_at = now() - interval '1 minute'`);
    await scene.gateways[0].start();

    const names = cases.map(({ name }) => name).sort();
    await eventually(() => expect(handled.toSorted()).toEqual(names), 40_000);
    await Promise.all(ended);
    await expectNothingLeft();
    expect([await bank.entries('crashed'), await treasury.entries('crashed')]).toEqual([names, names]);
    for (const { name, order, expectOnly } of cases) {
      await eventually(async () =>
        expect((await watcher.track(order.id)).recipients[0].status).toBe('acknowledged'),
      );
      await expectOnly([`bank: ${name}`, `treasury: ${name}`]);
    }
  }, 120_000);

  test('a gateway finishes what another left between the last vote and the decision, with nobody asking', async () => {
    const { channel, expectOnly } = await notices();
    await watcher.send({ member: 'bank' }, 'pay');
    const [order] = (await bank.http.call('POST', '/v1/mailbox/receive', { json: { waitSeconds: 10 } })).json
      .messages;
    const { id } = (await bank.http.call('POST', '/v1/transactions', { json: { timeoutSeconds: 600 } })).json;
    await bank.http.call('POST', `/v1/transactions/${id}/channels/${channel}/messages`, { body: 'left' });
    await bank.http.call('POST', `/v1/transactions/${id}/acknowledge`, {
      json: { receipts: [order.receipt] },
    });
    await scene.query(
      `UPDATE transaction_participants SET vote = '', voted_at = now() - interval '1 minute' WHERE transaction_id = $1`,
      [id],
    );
    await eventually(async () =>
      expect((await watcher.track(order.id)).recipients[0].status).toBe('acknowledged'),
    );
    await expectOnly(['bank: left']);
  });
});
