import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { Rabbit } from '../../broker/amqp/rabbit.js';
import { loadState, storeState } from '../../broker/extensions/state.js';
import { JournalWriter } from '../../broker/interceptor/journal-writer.js';
import { ownerQueueInspection } from '../../broker/upkeep/topology.js';
import { Ledger } from '../../extensions/engine/ledger.js';
import { Database } from '../../platform/database.js';
import { createLog } from '../../platform/log.js';
import { freshEnvironment, query, unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

let url: string;
let database: Database;
beforeAll(async () => {
  url = (await freshEnvironment()).QUAYSIDE_DATABASE_URL;
  const alter = `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET`;
  await query(url, `${alter} DateStyle = German; ${alter} default_transaction_isolation = serializable`);
  database = new Database(url, 1);
});
afterAll(() => database.close());

test("a database's own style of dates and level of isolation change nothing", async () => {
  expect(
    await database.query(`SELECT to_timestamp(0) AS time, current_setting('transaction_isolation') AS level`),
  ).toEqual([{ time: new Date(0), level: 'read committed' }]);
});

test('a transaction whose failed statement went unnoticed does not pass for committed', async () => {
  const committing = database.transaction((sql) => sql.query('SELECT 1 / 0').catch(() => undefined));
  await expect(committing).rejects.toThrow('rolled back');
});

test('a statement that is given up does not go on in the server', async () => {
  const impatient = new Database(url, 1, { query_timeout: 200 });
  await expect(impatient.query('SELECT pg_sleep(20)')).rejects.toThrow();
  await impatient.close();
  const sleeping = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`;
  await eventually(async () => expect(await database.query(sleeping)).toEqual([]), 5000);
});

describe('with a gateway', () => {
  const system = useSystem();

  test("in a shared commit, one lane's lost lease or locked row keeps no other lane back", async () => {
    const journal = new Database(system.environment.QUAYSIDE_DATABASE_URL, 10);
    for (let count = 0; count < 5; count++) await system.admin.channels.create({ name: unique('lane') });
    const lanes = await system.query(`INSERT INTO leases SELECT 'lane', id, NULL, 2 FROM channels
      WHERE kind = 'ordinary' RETURNING key`);
    const writer = new JournalWriter(journal);
    // The first two go alone, and the rest share.
    const commitAll = (last: number, stalePlace?: number) =>
      lanes.map(({ key }, place) =>
        writer.write({
          lease: { kind: 'lane', key, epoch: place === stalePlace ? 1 : 2 },
          plans: [],
          keys: [],
          heads: [{ channelId: key, last, confirmed: last }],
        }),
      );
    const stored = async () => {
      const heads = await system.query('SELECT channel_id, last_sequence::integer FROM channel_heads');
      return lanes.map(({ key }) => heads.find((head) => head.channel_id === key).last_sequence);
    };

    const outcomes = await Promise.allSettled(commitAll(1, 3));
    expect(outcomes[3]).toMatchObject({ reason: { code: 'QL001' } });
    expect(await stored()).toEqual([1, 1, 1, 0, 1]);

    const { blocked } = await journal.transaction(async (sql) => {
      await sql.query('SELECT FROM channel_heads WHERE channel_id = $1 FOR UPDATE', [lanes[4].key]);
      const commits = commitAll(2);
      await Promise.all(commits.slice(0, 4));
      expect(await stored()).toEqual([2, 2, 2, 2, 1]);
      return { blocked: commits[4] };
    });
    await blocked;
    expect(await stored()).toEqual([2, 2, 2, 2, 2]);
    await journal.close();
  });

  test('state is found by its key while PostgreSQL still takes the table for empty', async () => {
    const state = new Database(system.environment.QUAYSIDE_DATABASE_URL, 1);
    const fill = `INSERT INTO extension_state (enabled_id, key, version, json)
      SELECT 0, 'case:' || number, 1, repeat('1', 200) FROM generate_series(1, 10000) AS number`;
    await state.query(
      `ALTER TABLE extension_state SET (autovacuum_enabled = off); ${fill}; DELETE FROM extension_state`,
    );
    await state.query('ANALYZE extension_state');
    await state.query(fill);
    const slots = ['case:1', 'case:2', 'case:new'].map((key) => ({ enabledId: 0, key }));

    const [{ read }] = await state.transaction(async (sql) => {
      const count = `SELECT seq_tup_read + idx_tup_fetch - $1 AS read FROM pg_stat_xact_user_tables
        WHERE relname = 'extension_state'`;
      const [before] = await sql.query<{ read: number }>(count, [0]);
      const ledger = new Ledger();
      ledger.learn(slots, await loadState(sql, slots));
      slots.forEach((slot, index) => ledger.set({ ...slot, json: index === 0 ? null : '2', wakeAt: null }));
      expect(await storeState(sql, ledger)).toBe(true);
      return sql.query<{ read: number }>(count, [before.read]);
    });
    expect(read).toBeLessThan(100);
    expect(await loadState(state, slots)).toMatchObject([
      { key: 'case:2', json: '2' },
      { key: 'case:new', json: '2' },
    ]);
    await state.close();
  });

  test('idle owner queues are inspected in turn, but all at once while a gateway is without PostgreSQL', async () => {
    const database = new Database(system.environment.QUAYSIDE_DATABASE_URL, 1);
    const [registry] = await system.query('SELECT installation, incarnation FROM registry');
    const rabbit = new Rabbit([system.environment.QUAYSIDE_AMQP_URL], registry, createLog('error'));
    const declare = jest.spyOn(rabbit, 'declare');
    const inspect = ownerQueueInspection({ database, rabbit }, { ensure: () => undefined }, 1);
    const inspected = async () => {
      declare.mockClear();
      await inspect(new AbortController().signal);
      return declare.mock.calls.map(([{ name }]) => name);
    };
    for (const name of [unique('idle'), unique('idle')]) await system.admin.channels.create({ name });

    const all = await inspected();
    const inTurn = [...(await inspected()), ...(await inspected())];
    expect(inTurn).toHaveLength(2);
    expect(new Set(inTurn).size).toBe(2);
    await system.query(
      `INSERT INTO gateways VALUES ('cut off', 'nowhere', 0, true, now() - interval '10 minutes')`,
    );
    for (let run = 0; run < 2; run++) expect(await inspected()).toHaveLength(all.length);
    await Promise.all([database.close(), rabbit.close()]);
  });

  test('a gateway that may open few channels on a connection opens more connections', async () => {
    const { url } = await system.addGateway({
      QUAYSIDE_AMQP_URL: `${system.environment.QUAYSIDE_AMQP_URL}?channelMax=4`,
    });
    const sender = await system.member('sender', url);
    for (const name of [unique('a'), unique('b'), unique('c')]) {
      await sender.channels.create({ name, allowUnread: true });
      expect(await sender.send(name, 'hello')).toMatchObject({ status: 'published' });
    }
  });
});
