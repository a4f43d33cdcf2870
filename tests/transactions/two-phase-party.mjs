// One member's side of several transactions, each of which stops for good at another step of the protocol.
import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { connect } from '../../dist/sdk/index.js';
import { participate } from '../../dist/sdk/postgres/index.js';

const { login, databaseUrl, channel, other, plans } = JSON.parse(process.argv[2]);
const plan = new AsyncLocalStorage();

/** Stops after a statement or call that matches the plan's pattern, before its answer is seen. */
async function stepThrough(name, answer) {
  const current = plan.getStore();
  const result = await answer;
  if (!current || !new RegExp(current.after).test(name)) return result;
  process.send({ stopped: current.name });
  return new Promise(() => {});
}

const { fetch } = globalThis;
globalThis.fetch = (url, request) => stepThrough(`${request.method} ${url.pathname}`, fetch(url, request));
class Client extends pg.Client {
  query(...call) {
    return typeof call.at(-1) === 'function'
      ? super.query(...call)
      : stepThrough(call[0], super.query(...call));
  }
}

const gateway = await connect(login);
const pool = new pg.Pool({ connectionString: databaseUrl, Client, max: 20 });
const ledger = await participate(gateway, pool, { recoverEveryMs: 3_600_000 });

for (const current of plans) {
  const work = async (transaction) => {
    if (!current.id) process.send({ begun: current.name, id: transaction.id });
    await ledger.prepare(transaction, (client) =>
      client.query('INSERT INTO entries VALUES ($1)', [current.name]),
    );
    transaction.send(channel, current.name);
  };
  void plan.run(current, () =>
    current.id
      ? gateway.transactions.join(current.id, work)
      : gateway.transactions.run(work, { members: [other], timeoutSeconds: 600 }),
  );
}
