/* The paying agency: the first transaction, and the third. Nothing here guards against doing a thing twice. */
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Message } from 'quayside/sdk';
import { inbox, outbox } from 'quayside/sdk/postgres';
import {
  type Answer,
  channel,
  concurrency,
  database,
  logIn,
  persist,
  report,
  type Transfer,
} from './agency.js';

/** So that orders are still being placed when the last kill comes. */
const mostUnanswered = 1000;

/** Transaction 1: the account is debited and the request is sent, or neither. It needs no gateway. */
async function placeOrder(number: number): Promise<void> {
  const client = await database.connect();
  try {
    await client.query('BEGIN');
    const { rows } = await client.query<Transfer>(
      `WITH placed AS (UPDATE orders SET status = 'placed' WHERE number = $1 AND status = 'new' RETURNING *)
       UPDATE accounts SET balance = balance - amount FROM placed WHERE id = payer RETURNING payee, amount`,
      [number],
    );
    for (const transfer of rows)
      await outbox(client).ask(channel, transfer, { correlationId: String(number) });
    await client.query('COMMIT');
    client.release();
  } catch (error) {
    client.release(true);
    throw error;
  }
}

/** Transaction 3: the order is closed. Transaction 1 cannot be rolled back by now, so a refusal is compensated. */
async function closeOrder(
  reply: Pick<Message, 'correlationId' | 'json'>,
  client: pg.PoolClient,
): Promise<void> {
  const { credited } = reply.json<Answer>();
  const number = reply.correlationId;
  await client.query('UPDATE orders SET status = $2, replies = replies + 1 WHERE number = $1', [
    number,
    credited ? 'paid' : 'refunded',
  ]);
  if (credited) return;
  await client.query(
    'UPDATE accounts SET balance = balance + amount FROM orders WHERE number = $1 AND id = payer',
    [number],
  );
}

async function placeSome(): Promise<void> {
  const { rows } = await database.query<{ number: number }>(
    `SELECT number FROM orders WHERE status = 'new' ORDER BY number
     LIMIT greatest(0, $1 - (SELECT count(*) FROM orders WHERE status = 'placed'))`,
    [mostUnanswered],
  );
  if (rows.length === 0) return sleep(50);
  const orders = rows.values();
  const work = async (): Promise<void> => {
    for (const { number } of orders) await persist(() => placeOrder(number));
  };
  await Promise.all(Array.from({ length: concurrency }, work));
}

async function placeOrders(): Promise<void> {
  for (;;) await persist(placeSome);
}

async function closeOrders(): Promise<void> {
  const gateway = await logIn();
  await persist(() =>
    inbox(gateway, database).receive(
      gateway.mailbox,
      (message, client) => (message.reply ? closeOrder(message, client) : report(message.text())),
      { concurrency, onError: report },
    ),
  );
}

console.log('The agency is open');
await Promise.all([placeOrders(), closeOrders()]);
