import { QuaysideError } from '../protocol/errors.js';
import { ignore } from '../protocol/waiting.js';

/* pg and TypeORM are described by their shapes, so that an application needs only the one that it uses. */

export interface PgClient {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[]; command: string }>;
}

export interface PgPoolClient extends PgClient {
  on(event: 'error', listener: () => void): unknown;
  off(event: 'error', listener: () => void): unknown;
  release(destroy?: boolean): void;
}

export interface PgPool<Handle> extends PgClient {
  connect(): Promise<Handle & PgPoolClient>;
  connect(callback: never): void;
}

export interface TypeOrmManager {
  query(text: string, values?: unknown[]): Promise<unknown>;
}

export interface TypeOrmRunner<Handle> {
  readonly manager: Handle;
  connect(): Promise<unknown>;
  startTransaction(): Promise<void>;
  commitTransaction(): Promise<void>;
  rollbackTransaction(): Promise<void>;
  release(): Promise<void>;
}

export interface TypeOrmDataSource<Handle> extends TypeOrmManager {
  createQueryRunner(): TypeOrmRunner<Handle>;
}

/** What the application runs its statements on: a pg client, or a TypeORM entity manager. */
export type Client = PgClient | TypeOrmManager;

/** The application's database: a pg pool or a TypeORM data source. `Handle` is the kind of client that it lends. */
export type Database<Handle extends Client = Client> = PgPool<Handle> | TypeOrmDataSource<Handle>;

/** One connection of a database, until it is released. */
export interface Loan<Handle> {
  /** For the application's own statements. */
  readonly handle: Handle;
  /** The same connection, as pg has it. */
  readonly client: PgClient;
  begin(): Promise<unknown>;
  /** Throws if the transaction was rolled back instead, as it is after any statement that failed. */
  commit(): Promise<void>;
  rollBack(): Promise<unknown>;
  release(): Promise<void>;
}

/** The rows of a statement that starts with SELECT, WITH or INSERT; TypeORM gives those of the others in another form. */
export async function rowsOf<Row>(client: Client, text: string, values?: unknown[]): Promise<Row[]> {
  const result = await client.query(text, values);
  return (Array.isArray(result) ? result : (result as { rows: unknown[] }).rows) as Row[];
}

export function borrow<Handle extends Client>(database: Database<Handle>): Promise<Loan<Handle>> {
  return 'createQueryRunner' in database ? borrowFromTypeOrm(database) : borrowFromPg(database);
}

/** Commits if the work returns, and rolls back if it throws. */
export async function inTransaction<Handle extends Client, Result>(
  database: Database<Handle>,
  work: (loan: Loan<Handle>) => Promise<Result>,
): Promise<Result> {
  const loan = await borrow(database);
  try {
    await loan.begin();
    const result = await work(loan);
    await loan.commit();
    return result;
  } catch (error) {
    await loan.rollBack().catch(ignore);
    throw error;
  } finally {
    await loan.release();
  }
}

async function borrowFromPg<Handle>(pool: PgPool<Handle>): Promise<Loan<Handle>> {
  const client = await pool.connect();
  // The pool does not listen to a client that it has lent, and an unheard error would end the process.
  client.on('error', ignore);
  return {
    handle: client,
    client,
    begin: () => client.query('BEGIN'),
    commit: async () => {
      const { command } = await client.query('COMMIT');
      if (command !== 'COMMIT')
        throw new QuaysideError(
          'conflict',
          'The transaction was rolled back, since a statement in it failed',
        );
    },
    rollBack: () => client.query('ROLLBACK'),
    release: () => {
      client.off('error', ignore);
      client.release();
      return Promise.resolve();
    },
  };
}

async function borrowFromTypeOrm<Handle>(source: TypeOrmDataSource<Handle>): Promise<Loan<Handle>> {
  const runner = source.createQueryRunner();
  const client = (await runner.connect()) as PgClient;
  return {
    handle: runner.manager,
    client,
    begin: () => runner.startTransaction(),
    commit: async () => {
      // TypeORM does not say when a commit turns into a rollback; this fails in such a transaction.
      await client.query('SELECT');
      await runner.commitTransaction();
    },
    rollBack: () => runner.rollbackTransaction(),
    release: () => runner.release(),
  };
}
