import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import type { Servers } from '../cli/launcher/index.js';
import { relayProcess } from '../cli/launcher/relay-process.js';
import type { Gateway } from '../sdk/index.js';
import { install } from '../sdk/postgres/index.js';
import { KiB } from '../sdk/protocol/limits.js';
import { printTable } from './comparison.js';
import type { Installation } from './installation.js';
import { direct } from './peers/direct.js';
import { newChannel, newMember, password } from './quayside.js';
import type { SelfMeasuring, Workload } from './workload.js';

type Place = Pick<Servers, 'databaseUrl' | 'amqpUrl'>;

/** Each body is its number, and then one of these many runs of random bytes. */
const fillings = 2000;

export function compareOutbox(
  servers: Place,
  installation: Installation,
  { rounds, scratch }: { rounds: number; scratch: string },
): Promise<void> {
  const row = { title: '1 KiB, 1 subscriber', workload: { bodyBytes: KiB, subscribers: 1, inFlight: 2000 } };
  const contenders = [outbox(servers, installation, scratch), direct(servers.amqpUrl)];
  return printTable('work', contenders, [row], { rounds, only: '' });
}

/**
 * `quayside relay`, in its own process, empties an outbox in which each row was committed by a transaction of its own.
 * The clock runs until the subscriber has every message and the table is empty; writing the rows is not timed.
 */
function outbox(
  servers: Place,
  installation: Installation,
  scratch: string,
): SelfMeasuring & { name: string } {
  return {
    name: 'outbox',
    measure: (workload) =>
      withDatabase(servers.databaseUrl, async (database, url) => {
        const [sender, reader] = [await newMember(installation), await newMember(installation)];
        const channel = await newChannel(sender, [reader]);
        const tails = Array.from({ length: fillings }, () => randomBytes(workload.bodyBytes - 4));
        await fill(database, channel, tails, (workload.warmUpMessages ?? 0) + workload.messages);
        const access = {
          QUAYSIDE_URL: installation.gateway.url,
          QUAYSIDE_MEMBER: sender.member,
          QUAYSIDE_PASSWORD: password,
        };
        const relay = relayProcess({ ...access, QUAYSIDE_OUTBOX_URL: url }, join(scratch, 'relay.log'));
        try {
          const [start] = await Promise.all([receiveAll(reader, channel, tails, workload), relay.start()]);
          await untilEmpty(database);
          const messagesPerSecond = (1000 * workload.messages) / (performance.now() - start);
          await reader.close();
          // Not forced, so this fails if a message was published twice.
          await sender.channels.destroy(channel);
          return { messagesPerSecond, medianLatencyMs: Number.NaN };
        } finally {
          await Promise.all([relay.stop(), reader.close(), sender.close()]);
        }
      }),
  };
}

async function withDatabase<Result>(
  serverUrl: string,
  use: (database: pg.Pool, url: string) => Promise<Result>,
): Promise<Result> {
  const name = `outbox_${randomBytes(6).toString('hex')}`;
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  const [server, database] = [
    new pg.Pool({ connectionString: serverUrl }),
    new pg.Pool({ connectionString: url, max: 1 }),
  ];
  await server.query(`CREATE DATABASE ${name}`);
  try {
    return await use(database, url);
  } finally {
    await database.end();
    await server.query(`DROP DATABASE ${name}`);
    await server.end();
  }
}

async function fill(database: pg.Pool, channel: string, tails: Buffer[], count: number): Promise<void> {
  await install(database);
  await database.query(`
    CREATE PROCEDURE fill(target text, tails bytea, size integer, count integer) LANGUAGE plpgsql AS $$
    BEGIN
      FOR number IN 0 .. count - 1 LOOP
        SET LOCAL synchronous_commit = off;
        INSERT INTO quayside_app.outbox (channel, body_bytes)
        VALUES (target, int4send(number) || substr(tails, 1 + size * (number % ${fillings}), size));
        COMMIT;
      END LOOP;
    END $$`);
  await database.query('CALL fill($1, $2, $3, $4)', [channel, Buffer.concat(tails), tails[0]?.length, count]);
}

/** Resolves, once every message has come in order and unchanged, to the time at which the warm-up ended. */
function receiveAll(reader: Gateway, channel: string, tails: Buffer[], workload: Workload): Promise<number> {
  const { messages, warmUpMessages = 0, stallMs = 30_000 } = workload;
  let received = 0;
  let start = performance.now();
  return new Promise((resolve, reject) => {
    const stall = setTimeout(
      () => reject(new Error(`outbox stalled after ${received} messages.`)),
      stallMs,
    ).unref();
    const check = ({ body }: { body: Buffer }): void => {
      if (body.readUInt32BE() !== received || tails[received % fillings]?.compare(body, 4) !== 0)
        reject(new Error(`outbox: the subscriber did not get message ${received} in its turn, unchanged.`));
      if (++received % 1000 === 0) stall.refresh();
      if (received === warmUpMessages) start = performance.now();
      if (received === warmUpMessages + messages) resolve(start);
    };
    reader.receive(channel, check).catch(reject);
  });
}

async function untilEmpty(database: pg.Pool): Promise<void> {
  while ((await database.query('SELECT FROM quayside_app.outbox_claims LIMIT 1')).rowCount);
}
