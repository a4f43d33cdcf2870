import { onlyRow, type Sql } from '../../platform/database.js';
import { backlogsSource } from '../upkeep/backlog-survey.js';

/** Bounds the number of series, however many subscriptions there are. */
const backlogsNamed = 100;

interface BacklogAge {
  channel: string;
  member: string;
  seconds: number;
}

/** The state of the whole installation, as metrics and the diagnosis give it. */
export interface Census {
  /** The oldest of those that were asked for, channels before mailboxes. */
  backlogs: BacklogAge[];
  stalled: { channel: number; mailbox: number };
  held: number;
  deadLetters: number;
  lostLately: number;
  failingWebhooks: number;
  /** Decided over a minute ago, and not yet applied by a member's database, which keeps its locks meanwhile. */
  unappliedTransactions: number;
  gateways: number;
  gatewaysCutOff: number;
}

export async function takeCensus(sql: Sql, named: 'any backlogs' | 'stalled backlogs'): Promise<Census> {
  const backlogs = await backlogsSource(sql);
  const rows = await sql.query<Census>(
    `SELECT ARRAY(
         SELECT json_build_object('channel', (SELECT name FROM channels WHERE id = channel_id),
           'member', (SELECT name FROM members WHERE id = member_id), 'seconds', extract(epoch FROM now() - since))
         FROM ${backlogs} WHERE $1 OR is_stalled ORDER BY is_mailbox, since LIMIT ${backlogsNamed}) AS backlogs,
       (SELECT json_build_object('channel', count(*) FILTER (WHERE NOT is_mailbox),
          'mailbox', count(*) FILTER (WHERE is_mailbox)) FROM ${backlogs} WHERE is_stalled) AS stalled,
       (SELECT count(*) FROM pending WHERE due_at IS NULL AND NOT approved) AS held,
       (SELECT count(*) FROM non_deliveries WHERE status = 'dead-lettered') AS "deadLetters",
       (SELECT coalesce(sum(count), 0) FROM non_deliveries
        WHERE status = 'lost' AND ended_at > now() - interval '1 day') AS "lostLately",
       (SELECT count(*) FROM webhooks WHERE failures > 0) AS "failingWebhooks",
       (SELECT count(*) FROM transactions
        WHERE finished_at IS NULL AND decided_at < now() - interval '1 minute') AS "unappliedTransactions",
       (SELECT count(*) FROM live_gateways) AS gateways,
       (SELECT count(*) FROM gateways
        WHERE NOT reaches_rabbitmq AND seen_at > now() - interval '5 seconds') AS "gatewaysCutOff"`,
    [named === 'any backlogs'],
  );
  return onlyRow(rows);
}
