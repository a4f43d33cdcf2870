import { onlyRow } from '../../platform/database.js';
import type { Chore, Host } from '../built-in.js';
import { conclude } from './conditions.js';
import { indexAll } from './indexing.js';
import { observe } from './observing.js';
import { collectMail } from './replies.js';
import { removeOld } from './retention.js';
import { review } from './review.js';
import { inTurn } from './turns.js';

export function trackingChores(host: Host): Chore[] {
  const openWork = [
    'tracking_runs WHERE NOT is_indexed',
    'tracking_cursors',
    `tracking_conditions WHERE status = 'open'`,
  ];
  const stored = ['tracking_runs', 'tracking_sightings', 'tracking_mailboxes', 'tracking_conditions'];
  return [
    { name: 'Tracking', seconds: 1, run: whileNeeded(host, openWork, (signal) => pass(host, signal)) },
    {
      name: 'Removing old tracking',
      seconds: 60,
      run: whileNeeded(host, stored, (signal) => removeOld(host.database, signal)),
    },
  ];
}

/**
 * Counts all that happened before it began, and only then calls overdue what was due by then.
 * So nobody who was in time is ever reported as late, however late this runs.
 */
async function pass(host: Host, signal: AbortSignal): Promise<void> {
  const { database } = host;
  const { began } = onlyRow(await database.query<{ began: Date }>('SELECT now() AS began'));
  await indexAll(host, signal);
  while (await inTurn(database, signal, (sql) => collectMail(host, sql, began)));
  await indexAll(host, signal);
  while (await inTurn(database, signal, (sql) => review(host, sql, began)));
  for (let after: number | undefined = 0; after !== undefined;) {
    const reader: number = after;
    after = await inTurn(database, signal, (sql) => observe(host, sql, reader));
  }
  while (await inTurn(database, signal, (sql) => conclude(host, sql, began)));
}

/** Where tracking is enabled nowhere and has left no such rows, the chore makes no query until the registry changes. */
function whileNeeded({ database, journal }: Host, rows: string[], task: Chore['run']): Chore['run'] {
  const anyLeft = `SELECT WHERE ${rows.map((source) => `EXISTS (SELECT FROM ${source})`).join(' OR ')}`;
  let idleAtVersion: number | undefined;
  return async (signal) => {
    const { isEnabled, version } = journal.usageOf('tracking');
    if (version === idleAtVersion) return;
    if (isEnabled || (await database.query(anyLeft)).length > 0) await task(signal);
    else idleAtVersion = version;
  };
}
