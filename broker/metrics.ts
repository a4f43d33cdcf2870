import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { onlyRow, type Sql } from '../platform/database.js';
import { oldestPerReaderSql } from './upkeep/reminders.js';

/** Bounds the number of series, however many subscriptions there are. */
const backlogsNamed = 100;

let processMetrics: Registry | undefined;

/** In Prometheus' text format. What concerns messages comes from PostgreSQL, so every gateway says the same. */
export async function readMetrics(sql: Sql): Promise<{ contentType: string; text: string }> {
  if (!processMetrics) collectDefaultMetrics({ register: (processMetrics = new Registry()) });
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge => {
    return new Gauge({ name: `quayside_${name}`, help, labelNames, registers: [registry] });
  };

  const backlogs = await sql.query<{
    channel: string;
    member: string;
    kind: string;
    age: number;
    stalled: boolean;
  }>(
    `SELECT channels.name AS channel, (SELECT name FROM members WHERE id = member_id) AS member, kind,
       extract(epoch FROM now() - oldest.recorded_at)::float AS age,
       now() - oldest.recorded_at >= stall_after_seconds * interval '1 s' AS stalled
     FROM ${oldestPerReaderSql} ORDER BY kind = 'mailbox', age DESC`,
  );
  const ages = gauge('backlog_age_seconds', 'Age of the oldest undelivered message', ['channel', 'member']);
  for (const { channel, member, age } of backlogs.slice(0, backlogsNamed)) ages.set({ channel, member }, age);
  const stalls = gauge('stalled_subscriptions', "Backlogs older than their channel's stallAfterSeconds", [
    'kind',
  ]);
  for (const kind of ['channel', 'mailbox']) stalls.set({ kind }, 0);
  for (const { kind, stalled } of backlogs)
    if (stalled) stalls.inc({ kind: kind === 'mailbox' ? kind : 'channel' });

  const counts = onlyRow(
    await sql.query<{ held: number; dead: number; failing: number; gateways: number }>(
      `SELECT (SELECT count(*) FROM pending WHERE due_at IS NULL AND NOT approved) AS held,
         (SELECT count(*) FROM non_deliveries WHERE status = 'dead-lettered') AS dead,
         (SELECT count(*) FROM webhooks WHERE failures > 0) AS failing,
         (SELECT count(*) FROM live_gateways) AS gateways`,
    ),
  );
  gauge('held_messages', "Messages that await an owner's decision").set(counts.held);
  gauge('dead_letters', 'Dead letters that await a redrive or a discard').set(counts.dead);
  gauge('failing_webhooks', 'Webhooks whose latest attempt did not get through').set(counts.failing);
  gauge('gateways', 'Gateways that are running').set(counts.gateways);
  return {
    contentType: registry.contentType,
    text: await Registry.merge([registry, processMetrics]).metrics(),
  };
}
