import type { Gateway } from '../gateway.js';
import { invalid, QuaysideError } from '../protocol/errors.js';
import { ignore, pause } from '../protocol/waiting.js';
import type { Transaction } from '../transactions/transaction.js';
import { borrow, type Client, type Database, type Loan, rowsOf } from './database.js';
import { literal, Recovery } from './participant-recovery.js';

export interface ParticipantOptions {
  /** How the gateway lists the database; no other of the member's may have this name. `NAME@SYSTEM_IDENTIFIER` unless given. */
  resource?: string;
  /** How often it looks for branches that any instance has left prepared. 5,000 unless given. */
  recoverEveryMs?: number;
  /** Hears why a branch could not be resolved. It is tried again. */
  onError?: (error: unknown) => void;
}

/**
 * Lets a database take part in the member's transactions, by PREPARE TRANSACTION. Before it returns, and from then
 * on until it is closed, it commits or rolls back whatever a crash has left prepared.
 */
export async function participate<Handle extends Client>(
  gateway: Gateway,
  database: Database<Handle>,
  { resource, recoverEveryMs = 5000, onError = ignore }: ParticipantOptions = {},
): Promise<Participant<Handle>> {
  const [setting] = await rowsOf<{ most: string }>(
    database,
    `SELECT current_setting('max_prepared_transactions') AS most`,
  );
  if (setting?.most === '0')
    throw invalid(
      'max_prepared_transactions',
      "is 0 on this PostgreSQL server, which turns two-phase commit off. Set it to the server's max_connections, and restart the server",
    );
  const recovery = new Recovery(gateway, database, resource ?? (await nameOf(database)), onError);
  await recovery.run();
  return new Participant(database, recovery, recoverEveryMs, gateway.closed);
}

export class Participant<Handle extends Client> {
  private readonly closing = new AbortController();
  private readonly recovering: Promise<void>;

  constructor(
    private readonly database: Database<Handle>,
    private readonly recovery: Recovery,
    recoverEveryMs: number,
    gatewayClosed: Promise<unknown>,
  ) {
    void gatewayClosed.then(() => this.closing.abort());
    this.recovering = this.keepRecovering(recoverEveryMs);
  }

  /**
   * Runs the work in a transaction of the database, and prepares that; once for each transaction. Its locks stay, and
   * nothing of it shows, until the outcome. If the work throws or a statement in it has failed, the whole cannot commit.
   */
  async prepare<Result>(
    transaction: Transaction,
    work: (handle: Handle) => Promise<Result>,
  ): Promise<Result> {
    let result: Result | undefined;
    await transaction.addBranch(this.recovery.resource, async (branchId) => {
      const loan = await borrow(this.database);
      // The connection is kept until the outcome, since all the pool's others may by then be waiting for these locks.
      const end = (): Promise<void> =>
        this.recovery.resolve(branchId, loan.client).finally(() => loan.release());
      try {
        result = await prepareOn(loan, branchId, transaction.timeoutMs, work);
        return end;
      } catch (error) {
        await loan.release();
        throw error;
      }
    });
    return result as Result;
  }

  /** Stops looking for prepared branches. Close the gateway first, which waits for the transactions under way. */
  close(): Promise<void> {
    this.closing.abort();
    return this.recovering;
  }

  private async keepRecovering(everyMs: number): Promise<void> {
    const { signal } = this.closing;
    for (;;) {
      await pause(everyMs, signal);
      if (signal.aborted) return;
      await this.recovery
        .run(signal)
        .catch((error: unknown) => signal.aborted || this.recovery.onError(error));
    }
  }
}

async function prepareOn<Handle, Result>(
  loan: Loan<Handle>,
  branchId: string,
  timeoutMs: number,
  work: (handle: Handle) => Promise<Result>,
): Promise<Result> {
  try {
    await loan.begin();
    // No database sees a deadlock that runs through another.
    await loan.client.query(`SET LOCAL lock_timeout = ${Math.ceil(timeoutMs)}`);
    const result = await work(loan.handle);
    const { command } = await loan.client.query(`PREPARE TRANSACTION ${literal(branchId)}`);
    if (command !== 'PREPARE')
      throw new QuaysideError(
        'conflict',
        'Nothing was prepared: a statement failed, or the work ended the transaction itself',
      );
    return result;
  } finally {
    // After PREPARE there is nothing left to roll back, but TypeORM must hear that its transaction is over.
    await loan.rollBack().catch(ignore);
  }
}

async function nameOf(database: Client): Promise<string> {
  const [row] = await rowsOf<{ name: string }>(
    database,
    `SELECT current_database() || '@' || system_identifier AS name FROM pg_control_system()`,
  );
  return row?.name ?? '';
}
