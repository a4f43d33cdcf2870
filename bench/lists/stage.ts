import { type Database, onlyRow } from '../../platform/database.js';
import type { Gateway } from '../../sdk/index.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { Rest, type RestCall } from '../../sdk/rest.js';
import { Session } from '../../sdk/session.js';
import type { Installation } from '../installation.js';
import { password } from '../quayside.js';

/**
 * `overseer` is an administrator. `owner` has the large channels, `sender` writes to them, and `reader` reads
 * nearly everything. `newcomer` has almost nothing, so its lists must pass over all that others have.
 */
export const roles = ['overseer', 'owner', 'sender', 'reader', 'newcomer'] as const;
export type Role = (typeof roles)[number];

/** An installation that is being filled and timed. */
export interface Stage {
  url: string;
  database: Database;
  members: Record<Role, Gateway>;
  call(role: Role, call: RestCall): Promise<Response>;
}

export function callerAt({ gateway }: Installation): Stage['call'] {
  const sessions = new Map<Role, Session>();
  return (member, call) => {
    const session = sessions.get(member) ?? new Session(new Rest(gateway.url), { member, password }, 0);
    sessions.set(member, session);
    return session.fetch(call);
  };
}

/**
 * Copies a row that the gateway wrote, once for each number `n` in a range. `specimen` is a table with the clause
 * that finds the row, and `changes` has SQL for the columns that differ. Serial columns take their next value.
 */
export async function copy(
  { database }: Stage,
  specimen: string,
  numbers: Range,
  changes: Record<string, string> = {},
): Promise<void> {
  const [table] = specimen.split(' ');
  const { kept } = onlyRow(
    await database.query<{ kept: string[] }>(
      `SELECT array_agg(quote_ident(column_name)) AS kept FROM information_schema.columns
       WHERE table_name = $1 AND column_name <> ALL ($2) AND coalesce(column_default, '') NOT LIKE 'nextval%'`,
      [table, Object.keys(changes)],
    ),
  );
  const { count } = onlyRow(
    await database.query<{ count: number }>(
      `WITH copies AS (
         INSERT INTO ${table} (${[...kept, ...Object.keys(changes)].join()})
         SELECT ${[...kept, ...Object.values(changes)].join()}
         FROM (SELECT * FROM ${specimen} LIMIT 1) AS specimen, generate_series($1::integer, $2) AS n RETURNING 1)
       SELECT count(*) FROM copies`,
      [...numbers],
    ),
  );
  if (count === 0) throw new Error(`There is nothing to copy in ${specimen}`);
}

export const memberId = (name: string): string => `(SELECT id FROM members WHERE key = '${name}')`;
export const channelId = (name: string): string => `(SELECT id FROM channels WHERE key = '${name}')`;

/** The numbers of those things that a growth adds, if there are so many for each channel. */
export function each(perChannel: number, [first, last]: Range): Range {
  return [(first - 1) * perChannel + 1, last * perChannel];
}

/** One line of the table. */
export interface Work {
  title: string;
  caller: Role;
  runsPerRound: number;
  run(): Promise<unknown>;
}
