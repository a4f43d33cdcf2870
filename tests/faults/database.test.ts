import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Database } from '../../platform/database.js';
import { freshEnvironment, query } from '../support/system.js';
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
