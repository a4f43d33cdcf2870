import type pg from 'pg';
import { type Identity, Rabbit } from '../../broker/amqp/rabbit.js';
import { Database } from '../../platform/database.js';
import { createLog, type Log } from '../../platform/log.js';
import { readSettings, type Settings } from '../../platform/settings.js';
import { Teardown } from '../../platform/teardown.js';

export interface Servers {
  settings: Settings;
  database: Database;
  openDatabase: (connections: number, overrides: pg.PoolConfig) => Database;
  connect: (identity: Identity) => Rabbit;
  log: Log;
  teardown: Teardown;
}

/** For a command that works on a gateway's servers rather than through a gateway. */
export async function withServers<Result>(work: (servers: Servers) => Promise<Result>): Promise<Result> {
  const settings = readSettings(process.env);
  // Standard output is for the command's results, and whatever matters is thrown.
  const log = Object.assign(createLog('error'), { silent: true });
  const teardown = new Teardown(log);
  const opened = <Server extends Database | Rabbit>(server: Server): Server => {
    teardown.add(() => server.close());
    return server;
  };
  const openDatabase: Servers['openDatabase'] = (connections, overrides) =>
    opened(new Database(settings.databaseUrl, connections, overrides));
  const connect: Servers['connect'] = (identity) => opened(new Rabbit(settings.amqpUrls, identity, log));
  try {
    // A backlog may be long, and nobody else is waiting.
    const database = openDatabase(2, { query_timeout: 0, idle_in_transaction_session_timeout: 0 });
    return await work({ settings, database, openDatabase, connect, log, teardown });
  } finally {
    await teardown.run();
  }
}
