import type { Sql } from '../../platform/database.js';
import { countUnsettled } from '../delivery/backlog.js';
import { backloggedReaders } from './exposure.js';

export interface Summary {
  incarnation: number;
  /** When a gateway last ran on the database that was backed up. Nothing much later is in it. */
  backupAt: Date;
  finishedAt: Date | null;
  /** How many changes to the registry the backup lacks at least; null if RabbitMQ could not tell. */
  lostChanges: number | null;
  /** Messages that had no verdict yet, and get one now. */
  requeued: number;
  /** Subscriptions that seem to have been ended after the backup. */
  paused: { channel: string; member: string }[] | null;
}

export async function latestRestore(sql: Sql): Promise<Summary | undefined> {
  const [summary] = await sql.query<Summary>(
    `SELECT incarnation, backup_at AS "backupAt", finished_at AS "finishedAt", lost_changes AS "lostChanges",
       requeued, paused FROM restores ORDER BY incarnation DESC LIMIT 1`,
  );
  return summary;
}

export async function countUndelivered(sql: Sql): Promise<number> {
  let count = 0;
  for (const { readerId } of await backloggedReaders(sql))
    count += await countUnsettled(sql, readerId, 'with notices');
  return count;
}
