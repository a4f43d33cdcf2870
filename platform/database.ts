import pg from 'pg';
import { ignore } from '../sdk/protocol/waiting.js';

/** Runs statements, whether on their own or inside a transaction. */
export interface Sql {
  /** A statement with a name is planned once per connection. */
  query<Row = unknown>(text: string, values?: unknown[], name?: string): Promise<Row[]>;
}

/**
 * A condition that always holds, but makes PostgreSQL expect one row of a list. It then plans a named statement once,
 * and looks each row up by its index, where it would plan anew for every run or read the whole table.
 */
export function asIfOneSql(column: string): string {
  return `${column} = ${column} + 0`;
}

/** Whatever the server or the database has as its defaults. */
const sessionSettings = [
  // A statement that is overestimated would be compiled on every run, which takes ten times as long as running it.
  'jit=off',
  // pg reads a time in any other style as null.
  'DateStyle=ISO',
  // After waiting for a lock, a statement must see what its holder has committed.
  'default_transaction_isolation=read\\ committed',
];

/** pg lets a URL's parameters replace the settings given beside it, so these are taken out of the URL. */
const ownParameters = /^(options|query_timeout|statement_timeout|idle_in_transaction_session_timeout)=/;

/** The operator's `options` apply, and ours after them. The rest of the URL stays as it was written. */
function withSessionSettings(url: string): Pick<pg.PoolConfig, 'connectionString' | 'options'> {
  const [address, ...rest] = url.split('?');
  const query = rest.join('?');
  const given = new URLSearchParams(query).getAll('options').at(-1) ?? process.env.PGOPTIONS ?? '';
  const others = query.split('&').filter((parameter) => !ownParameters.test(parameter));
  return {
    connectionString: [address, others.join('&')].filter(Boolean).join('?'),
    options: [given, ...sessionSettings.map((setting) => `-c ${setting}`)].join(' '),
  };
}

/** Shared by the message path and TypeORM, so that both time out and read numbers alike. */
export function poolSettings(url: string, max: number, timeoutMs = 15_000): pg.PoolConfig {
  const types = new pg.TypeOverrides();
  // Sequences and sizes stay far below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return {
    ...withSessionSettings(url),
    application_name: 'quayside',
    max,
    types,
    keepAlive: true,
    connectionTimeoutMillis: 5000,
    // This only stops the waiting. Without the next, the statement would go on, and keep its locks and connection.
    query_timeout: timeoutMs,
    statement_timeout: timeoutMs,
    // A frozen gateway must not keep its locks for longer than its leases.
    idle_in_transaction_session_timeout: 4000,
  };
}

export function sqlOn(client: pg.Pool | pg.ClientBase): Sql {
  return {
    query: async <Row>(text: string, values?: unknown[], name?: string) => {
      return (await client.query({ text, values, name })).rows as Row[];
    },
  };
}

export class Database implements Sql {
  readonly query: Sql['query'];
  private readonly pool: pg.Pool;

  constructor(url: string, connections: number, overrides: pg.PoolConfig = {}) {
    const settings = poolSettings(url, connections, overrides.query_timeout);
    this.pool = new pg.Pool({ ...settings, pipeline: true, ...overrides });
    // A broken connection fails its query; without these listeners it would also end the process.
    this.pool.on('error', ignore);
    this.pool.on('connect', (client) => client.on('error', ignore));
    const sql = sqlOn(this.pool);
    this.query = sql.query.bind(sql);
  }

  /**
   * Commits if the work resolves. If this rejects, the commit may still have happened.
   * Statements run in the order of the calls, and those that are not awaited in between share a round trip.
   */
  async transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await this.pool.connect();
    try {
      const [, result] = await Promise.all([client.query('BEGIN'), work(sqlOn(client))]);
      // PostgreSQL answers the COMMIT of a failed transaction with ROLLBACK, and no error.
      const { command } = await client.query('COMMIT');
      if (command !== 'COMMIT') throw new Error('A statement failed, so its transaction was rolled back');
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, and cannot hang as ROLLBACK on a dead one would.
      client.release(true);
      throw error;
    }
  }

  close(): Promise<void> {
    return this.pool.end();
  }
}

export function onlyRow<Row>(rows: Row[]): Row {
  const [row] = rows;
  if (row === undefined) throw new Error('A statement that always returns a row returned none');
  return row;
}

/** `rows` is what follows FROM, with the id as $1. */
export async function countRows(sql: Sql, rows: string, id: number): Promise<number> {
  return onlyRow(await sql.query<{ count: number }>(`SELECT count(*) FROM ${rows}`, [id])).count;
}
