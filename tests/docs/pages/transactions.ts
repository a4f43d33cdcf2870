import { expect } from '@jest/globals';
import pg from 'pg';
import { freshEnvironment, query } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { next, type Page, type Walks } from '../page.js';
import { runShell } from '../running.js';

/** An application's own database. */
async function database(tables: string) {
  const url = (await freshEnvironment()).QUAYSIDE_DATABASE_URL;
  await query(url, tables);
  return url;
}

async function accounts(page: Page) {
  const pool = new pg.Pool({
    connectionString: await database('CREATE TABLE accounts AS SELECT 500 AS balance'),
  });
  page.atEnd(() => pool.end());
  return pool;
}

export const transactions: Walks = {
  async 'docs/transactions.md'(page) {
    const [treasuryPool, bankPool] = [await accounts(page), await accounts(page)];
    const [clerk, warehouse, treasury, bank] = await page.members('clerk', 'warehouse', 'treasury', 'bank');
    await page.channels(warehouse, ['orders', 'invoices'], clerk);
    await page.script('transactions.run', { gateway: clerk });
    await warehouse.send('orders', { chairs: 4 });
    expect((await next(warehouse, warehouse.mailbox)).json()).toEqual({ chairs: 4 });
    await clerk.close();

    await warehouse.send('orders', { chairs: 2 });
    const receiving = 'curl -u "$CLERK" $URL/v1/channels/orders/receive -d \'{"waitSeconds": 10}\'';
    const { receipt } = JSON.parse(await runShell(receiving, page.texts)).messages[0];
    page.files({ 'invoice.xml': '<invoice/>' });
    expect(await page.shell('/commit', { RECEIPT: receipt })).toContain('"committed"');

    await page.channels(bank, ['payments', 'receipts'], treasury);
    const variable = await page.script('participate', { treasuryPool, bankPool });
    page.atEnd(() => Promise.all([variable('books').close(), variable('ledger').close()]));
    const balanceIn = async (pool: pg.Pool) => (await pool.query('TABLE accounts')).rows[0].balance;
    await eventually(async () =>
      expect([await balanceIn(treasuryPool), await balanceIn(bankPool)]).toEqual([600, 400]),
    );
  },

  async 'docs/outbox.md'(page) {
    const [licensing, fire] = await page.members('licensing', 'fire');
    await page.channels(licensing, ['applications', 'inspections'], licensing, fire);
    const connectionString = await database('CREATE TABLE cases (id int); CREATE TABLE visits (site int)');
    const variable = await page.script('startRelay', { connectionString });
    page.atEnd(async () => {
      await variable('relay').close();
      await variable('gateway').close();
      await variable('pool').end();
    });
    expect((await next(fire, 'applications')).json()).toEqual({ case: 17 });
    expect((await fire.request('inspections', { site: 4 })).json()).toEqual({ booked: true });

    await query(connectionString, page.take('INSERT INTO'));
    expect((await next(fire, 'applications')).json()).toEqual({ case: 17 });
    page.skip(
      'quayside relay',
      "The settings of the reader's own servers; tests/transactions/outbox.test.ts runs it",
    );

    const faulty =
      "INSERT INTO quayside_app.outbox (channel, content_type, body) VALUES ('applications', 'no type', '<a/>') RETURNING id";
    const [{ id }] = await query(connectionString, faulty);
    await eventually(async () =>
      expect(await query(connectionString, 'TABLE quayside_app.outbox_set_aside')).toHaveLength(1),
    );
    page.replacements['42'] = String(id);
    await query(connectionString, page.take('send_again'));
    expect((await next(fire, 'applications')).contentType).toBe('application/xml');
    page.skip('demo:transfers', 'tests/transactions/transfers.test.ts runs it');
  },
};
