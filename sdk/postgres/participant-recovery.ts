import type { Gateway } from '../gateway.js';
import { hasCode, QuaysideError } from '../protocol/errors.js';
import { branchPrefix } from '../protocol/transactions.js';
import { backOffMs, pause } from '../protocol/waiting.js';
import { type Client, rowsOf } from './database.js';

/** Another instance has ended the branch, or is doing so. */
const undefinedObject = '42704';
const objectBusy = '55000';

/** Brings one database's prepared branches to the outcomes that the coordinator has for them. Any number may run at once. */
export class Recovery {
  constructor(
    private readonly gateway: Gateway,
    private readonly database: Client,
    readonly resource: string,
    readonly onError: (error: unknown) => void,
  ) {}

  /** Takes those that the database has, and those that the coordinator still waits for: one may have been applied unreported. */
  async run(signal?: AbortSignal): Promise<void> {
    const prepared = await rowsOf<{ gid: string }>(
      this.database,
      'SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, $1) ORDER BY prepared',
      [branchPrefix],
    );
    const ids = new Set(prepared.map(({ gid }) => gid));
    for await (const { decidedAt, participants } of this.gateway.transactions.list({
      inDoubt: true,
      signal,
    })) {
      const own = participants.find(({ member }) => member === this.gateway.member);
      for (const { id, resource } of own?.branches ?? [])
        if (decidedAt && resource === this.resource) ids.add(id);
    }
    for (const id of ids) if (!signal?.aborted) await this.resolve(id, this.database, signal);
  }

  /** Leaves alone a branch that is undecided, or another member's. It never throws. */
  async resolve(id: string, client: Client, signal?: AbortSignal): Promise<void> {
    const { transactions } = this.gateway;
    try {
      const outcome = await transactions.outcomeOf(id, { signal });
      if (outcome === 'unknown')
        throw new QuaysideError(
          'conflict',
          `The outcome of ${id} was lost in a restore; an operator must end it`,
        );
      if (outcome === 'undecided') return;
      await apply(client, id, outcome);
      await transactions.finish(id, { signal });
    } catch (error) {
      if (!hasCode(error, 'forbidden') && !hasCode(error, 'not_found') && !signal?.aborted)
        this.onError(error);
    }
  }
}

async function apply(client: Client, id: string, outcome: 'committed' | 'aborted'): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await client.query(`${outcome === 'committed' ? 'COMMIT' : 'ROLLBACK'} PREPARED ${literal(id)}`);
      return;
    } catch (error) {
      const { code } = error as { code?: string };
      if (code === undefinedObject) return;
      if (code !== objectBusy || tries === 10) throw error;
      await pause(backOffMs(tries, 5, 500));
    }
  }
}

/** These statements take no parameters. */
export function literal(branchId: string): string {
  if (!/^[\w:-]+$/.test(branchId)) throw new Error(`${JSON.stringify(branchId)} is not the id of a branch`);
  return `'${branchId}'`;
}
