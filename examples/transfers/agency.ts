/* What the two agencies' programs have in common. */
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { connect, type Gateway } from 'quayside/sdk';

export const channel = 'transfers';
export const concurrency = 8;

export interface Transfer {
  payee: number;
  amount: number;
}

export type Answer = { credited: true } | { credited: false; reason: string };

export const database = new pg.Pool({
  connectionString: process.env.QUAYSIDE_OUTBOX_URL,
  max: 2 * concurrency,
});
database.on('error', report).on('connect', (client) => client.on('error', report));

export function report(error: unknown): void {
  console.error(String(error));
}

/** Tries until it works, since the database or the gateway may be down at any time. */
export async function persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      report(error);
      await sleep(200);
    }
  }
}

export function logIn(): Promise<Gateway> {
  const {
    QUAYSIDE_URL: url = '',
    QUAYSIDE_MEMBER: member = '',
    QUAYSIDE_PASSWORD: password = '',
  } = process.env;
  return persist(() => connect({ url, member, password }));
}
