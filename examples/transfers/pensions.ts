/* The receiving agency: the second transaction. Nothing here guards against doing a thing twice. */
import type pg from 'pg';
import { inbox, type InboxHandler, outbox } from 'quayside/sdk/postgres';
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

/** Transaction 2: the request is recorded, the account is credited and the reply is sent, or none of them. */
const credit: InboxHandler<pg.PoolClient> = async (request, client) => {
  const { payee, amount } = request.json<Transfer>();
  const { rowCount } = await client.query(
    'UPDATE accounts SET balance = balance + $2 WHERE id = $1 AND is_open',
    [payee, amount],
  );
  const answer: Answer =
    rowCount === 1 ? { credited: true } : { credited: false, reason: 'The account is closed' };
  await outbox(client).reply(request, answer);
};

console.log('The agency is open');
const gateway = await logIn();
await persist(() => inbox(gateway, database).receive(channel, credit, { concurrency, onError: report }));
