import { onlyRow, type Sql } from '../../platform/database.js';
import { oldestPerReaderSql } from '../upkeep/reminders.js';

interface BacklogAge {
  channel: string;
  member: string;
  kind: 'channel' | 'mailbox';
  seconds: number;
  isStalled: boolean;
}

/** The state of the whole installation, as metrics and the diagnosis give it. */
export interface Census {
  /** Oldest first, and channels before mailboxes. */
  backlogs: BacklogAge[];
  held: number;
  deadLetters: number;
  lostLately: number;
  failingWebhooks: number;
  /** Decided over a minute ago, and not yet applied by a member's database, which keeps its locks meanwhile. */
  unappliedTransactions: number;
  gateways: number;
  gatewaysCutOff: number;
}

export async function takeCensus(sql: Sql): Promise<Census> {
  const backlogs = await sql.query<BacklogAge>(
    `SELECT channels.name AS channel, (SELECT name FROM members WHERE id = member_id) AS member,
       CASE kind WHEN 'mailbox' THEN 'mailbox' ELSE 'channel' END AS kind,
       extract(epoch FROM now() - oldest.recorded_at)::float AS seconds,
       now() - oldest.recorded_at >= stall_after_seconds * interval '1 s' AS "isStalled"
     FROM ${oldestPerReaderSql} ORDER BY channels.kind = 'mailbox', seconds DESC`,
  );
  const counts = await sql.query<Omit<Census, 'backlogs'>>(
    `SELECT (SELECT count(*) FROM pending WHERE due_at IS NULL AND NOT approved) AS held,
       (SELECT count(*) FROM non_deliveries WHERE status = 'dead-lettered') AS "deadLetters",
       (SELECT coalesce(sum(count), 0) FROM non_deliveries
        WHERE status = 'lost' AND ended_at > now() - interval '1 day') AS "lostLately",
       (SELECT count(*) FROM webhooks WHERE failures > 0) AS "failingWebhooks",
       (SELECT count(*) FROM transactions
        WHERE finished_at IS NULL AND decided_at < now() - interval '1 minute') AS "unappliedTransactions",
       (SELECT count(*) FROM live_gateways) AS gateways,
       (SELECT count(*) FROM gateways
        WHERE NOT reaches_rabbitmq AND seen_at > now() - interval '5 seconds') AS "gatewaysCutOff"`,
  );
  return { backlogs, ...onlyRow(counts) };
}
