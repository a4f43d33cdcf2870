import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import pg from 'pg';
import { createLog, type Log } from '../../platform/log.js';
import { connect, type ConnectOptions, type Gateway } from '../../sdk/index.js';
import { install, installationSql, startRelay } from '../../sdk/postgres/index.js';
import { isRetryable, messageOf } from '../../sdk/protocol/errors.js';
import { backOffMs, ignore, pause } from '../../sdk/protocol/waiting.js';
import { accessOf } from '../client/access.js';
import { untilStopSignal } from '../stop-signal.js';
import { Failure } from '../terminal/failure.js';

/** Runs until it is told to stop, or the member can no longer log in. */
export async function relay(command: Command): Promise<void> {
  const options = command.opts<{ keys?: string; printSql?: true }>();
  if (options.printSql) {
    console.log(`BEGIN;\n${installationSql()}\n\nCOMMIT;`);
    return;
  }
  const keys = options.keys === undefined ? undefined : await readKeyFile(options.keys);
  const database = openOutbox();
  const log = createLog('info');
  const stop = untilStopSignal();
  let gateway: Gateway | undefined;
  try {
    const access = await accessOf(command);
    // First, so that the application can write its rows whether or not a gateway answers.
    await install(database).catch((error: unknown) => {
      throw new Failure('failed', `The database of QUAYSIDE_OUTBOX_URL cannot be used: ${messageOf(error)}`);
    });
    gateway = await awaitGateway({ ...access, keys, signal: stop }, log);
    await run(gateway, database, log, stop);
  } catch (error) {
    if (error !== stop.reason) throw error;
  } finally {
    await gateway?.close({ timeoutMs: 0 });
    await database.end();
  }
}

async function run(gateway: Gateway, database: pg.Pool, log: Log, stop: AbortSignal): Promise<void> {
  const relay = await startRelay(gateway, database, {
    // The reason may quote the body, and so stays in the table.
    onSetAside: ({ rowId, channel, status, code }) =>
      log.warn('A row is set aside', { rowId, channel, status, code }),
    onError: (error, channel) => log.warn('The relay is held up', { channel, cause: messageOf(error) }),
  });
  log.info('The relay is running', { member: gateway.member });
  void pause(Infinity, stop).then(() => relay.close());
  const fault = await relay.closed;
  if (fault) throw fault;
  log.info('The relay has stopped');
}

function openOutbox(): pg.Pool {
  const connectionString = process.env.QUAYSIDE_OUTBOX_URL?.trim() ?? '';
  if (!/^postgres(ql)?:\/\//i.test(connectionString)) {
    throw new Failure('usage', "QUAYSIDE_OUTBOX_URL must name the application's database.", [
      'For example: postgres://USER:PASSWORD@HOST/DATABASE',
    ]);
  }
  const timeouts = { connectionTimeoutMillis: 10_000, query_timeout: 60_000 };
  const pool = new pg.Pool({ connectionString, application_name: 'quayside relay', max: 4, ...timeouts });
  // An idle connection that breaks is replaced; the next statement tells of a database that is away.
  return pool.on('error', ignore);
}

function readKeyFile(file: string): Promise<Buffer> {
  return readFile(file).catch((error: unknown) => {
    throw new Failure('usage', `The keys cannot be read: ${messageOf(error)}`);
  });
}

async function awaitGateway(options: ConnectOptions & { signal: AbortSignal }, log: Log): Promise<Gateway> {
  for (let failures = 1; ; failures++) {
    try {
      return await connect(options);
    } catch (error) {
      if (!isRetryable(error)) throw error;
      log.warn('The relay is waiting for a gateway', { cause: error.message });
      await pause(backOffMs(failures, 200, 5000), options.signal);
    }
  }
}
