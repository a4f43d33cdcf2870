/* The two agencies' own tables, and an audit that works out from the orders alone what must be in them. */
import type pg from 'pg';
import type { Random } from '../../bench/chaos/random.js';
import { install } from '../../sdk/postgres/index.js';

const accountIds = Array.from({ length: 200 }, (_, id) => id);
const openingBalance = 100_000_000;

export interface Order {
  number: number;
  payer: number;
  payee: number;
  amount: number;
}

export type Books = Record<'treasury' | 'pensions', pg.Pool>;

export interface Audit {
  paid: number;
  refunded: number;
  /** Empty if every balance is exact, every order had one reply, and no row was set aside. */
  faults: string[];
}

const isOpen = (payee: number): boolean => payee % 10 !== 0;

export function drawOrders(random: Random, count: number): Order[] {
  const account = (): number => random.between(0, accountIds.length);
  return Array.from({ length: count }, (_, number) => ({
    number,
    payer: account(),
    payee: account(),
    amount: random.between(1, 10_000),
  }));
}

export async function openBooks({ treasury, pensions }: Books, orders: Order[]): Promise<void> {
  await Promise.all([install(treasury), install(pensions)]);
  await treasury.query(`
    CREATE TABLE accounts (id integer PRIMARY KEY, balance integer NOT NULL);
    CREATE TABLE orders (number integer PRIMARY KEY, payer integer, payee integer, amount integer,
      status text NOT NULL DEFAULT 'new', replies integer NOT NULL DEFAULT 0);
    CREATE INDEX ON orders (status, number)`);
  await treasury.query('INSERT INTO accounts SELECT unnest($1::integer[]), $2', [accountIds, openingBalance]);
  await treasury.query(
    'INSERT INTO orders SELECT number, payer, payee, amount FROM json_populate_recordset(null::orders, $1)',
    [JSON.stringify(orders)],
  );
  await pensions.query(
    'CREATE TABLE accounts (id integer PRIMARY KEY, balance integer NOT NULL, is_open boolean NOT NULL)',
  );
  await pensions.query('INSERT INTO accounts SELECT unnest($1::integer[]), 0, unnest($2::boolean[])', [
    accountIds,
    accountIds.map(isOpen),
  ]);
}

export async function countClosedOrders({ treasury }: Books): Promise<number> {
  return count(treasury, `orders WHERE status IN ('paid', 'refunded')`);
}

export async function countOutgoing({ treasury, pensions }: Books): Promise<number> {
  return (await count(treasury, 'quayside_app.outbox')) + (await count(pensions, 'quayside_app.outbox'));
}

export async function audit(books: Books, orders: Order[]): Promise<Audit> {
  const payable = orders.filter(({ payee }) => isOpen(payee));
  const total = (side: 'payer' | 'payee', id: number): number =>
    payable.reduce((sum, order) => sum + (order[side] === id ? order.amount : 0), 0);
  const due = {
    treasury: (id: number) => openingBalance - total('payer', id),
    pensions: (id: number) => total('payee', id),
  };

  const faults: string[] = [];
  for (const agency of ['treasury', 'pensions'] as const) {
    const { rows } = await books[agency].query<{ balance: number }>(
      'SELECT balance FROM accounts ORDER BY id',
    );
    for (const id of accountIds) {
      const [found, wanted] = [rows[id]?.balance, due[agency](id)];
      if (found !== wanted) faults.push(`${agency}: account ${id} has ${found ?? 'vanished'}, not ${wanted}`);
    }
    const setAside = await count(books[agency], 'quayside_app.outbox_set_aside');
    if (setAside > 0) faults.push(`${agency}: ${setAside} rows of the outbox were set aside`);
  }
  const odd = await count(books.treasury, 'orders WHERE replies <> 1');
  if (odd > 0) faults.push(`treasury: ${odd} orders did not have exactly one reply`);
  const withStatus = (status: string): Promise<number> =>
    count(books.treasury, `orders WHERE status = '${status}'`);
  return { paid: await withStatus('paid'), refunded: await withStatus('refunded'), faults };
}

async function count(database: pg.Pool, rows: string): Promise<number> {
  return Number((await database.query<{ count: string }>(`SELECT count(*) FROM ${rows}`)).rows[0]?.count);
}
