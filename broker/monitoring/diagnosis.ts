import { type Database, onlyRow, type Sql } from '../../platform/database.js';
import type { Finding } from '../../sdk/protocol/api/diagnosis.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import type { Rabbit } from '../amqp/rabbit.js';
import { breakIn, consultWitness, loadStanding } from '../restore/continuity.js';
import { exposedBacklogs } from '../restore/exposure.js';
import { type Census, takeCensus } from './census.js';

const mostParticulars = 100;
const tolerableSkewMs = 2000;

export function finding(
  check: string,
  status: Finding['status'],
  detail: string,
  first: string[] = [],
  total = first.length,
): Finding {
  const more = total > mostParticulars ? [`and ${total - mostParticulars} more`] : [];
  return { check, status, detail, particulars: [...first.slice(0, mostParticulars), ...more] };
}

/** Looks for what is wrong with an installation, or would make a fault costly. It changes nothing. */
export async function diagnose(database: Database, rabbit: Rabbit): Promise<Finding[]> {
  const rabbitmq = await rabbit.check().then(
    () => finding('rabbitmq', 'ok', 'It takes messages'),
    (error: unknown) => finding('rabbitmq', 'problem', messageOf(error)),
  );
  const census = await takeCensus(database, 'stalled backlogs');
  return [
    await examinePostgres(database),
    rabbitmq,
    await examineContinuity(database, rabbitmq.status === 'ok' ? rabbit : undefined),
    await examineClock(database),
    examineGateways(census),
    examineStalls(census),
    tally('lost', 'problem', census.lostLately, 'Deliveries lost in the last 24 hours'),
    tally('dead-letters', 'warning', census.deadLetters, 'Dead letters that await a redrive or a discard'),
    tally('webhooks', 'warning', census.failingWebhooks, 'Webhooks whose latest attempt failed'),
    tally(
      'transactions',
      'warning',
      census.unappliedTransactions,
      "Outcomes that a member's database has yet to apply",
    ),
    await examineExposure(database),
  ];
}

function tally(check: string, unlessNone: Finding['status'], count: number, counted: string): Finding {
  return finding(check, count === 0 ? 'ok' : unlessNone, `${counted}: ${count}`);
}

async function examinePostgres(sql: Sql): Promise<Finding> {
  const { version, off } = onlyRow(
    await sql.query<{ version: string; off: string[] }>(
      `SELECT split_part(current_setting('server_version'), ' ', 1) AS version, ARRAY(SELECT name FROM pg_settings
         WHERE name IN ('fsync', 'synchronous_commit', 'full_page_writes') AND setting = 'off') AS off`,
    ),
  );
  if (off.length === 0) return finding('postgresql', 'ok', `Version ${version}, with durable commits`);
  return finding(
    'postgresql',
    'problem',
    `A crash can lose confirmed messages, since these are off: ${off.join(', ')}`,
  );
}

async function examineContinuity(database: Database, rabbit: Rabbit | undefined): Promise<Finding> {
  const { standing, note } = rabbit
    ? await consultWitness(database, rabbit.witness)
    : { standing: await loadStanding(database), note: undefined };
  const cause = breakIn(standing, note);
  if (cause) return finding('restore', 'problem', `${cause}, and needs "quayside restore"`);
  return finding('restore', 'ok', 'The database shows no sign of having been set back');
}

/** Expiry and deadlines are stamped by one clock and judged by the other. */
async function examineClock(sql: Sql): Promise<Finding> {
  const before = Date.now();
  const { now } = onlyRow(await sql.query<{ now: Date }>('SELECT now()'));
  const skewMs = Math.max(before - now.getTime(), now.getTime() - Date.now());
  if (skewMs < tolerableSkewMs) return finding('clock', 'ok', "It agrees with PostgreSQL's");
  return finding('clock', 'warning', `It is ${Math.round(skewMs / 1000)} s from PostgreSQL's`);
}

function examineGateways({ gateways, gatewaysCutOff }: Census): Finding {
  if (gatewaysCutOff > 0) return finding('gateways', 'problem', `Cut off from RabbitMQ: ${gatewaysCutOff}`);
  return finding('gateways', gateways > 0 ? 'ok' : 'problem', `Running: ${gateways}`);
}

function examineStalls({ backlogs, stalled }: Census): Finding {
  const total = stalled.channel + stalled.mailbox;
  if (total === 0) return finding('stalls', 'ok', 'No subscription is stalled');
  // Many members never read their notices.
  const status = stalled.channel > 0 ? 'problem' : 'warning';
  const particulars = backlogs.map(
    ({ channel, member, seconds }) => `${channel} to ${member}: ${Math.round(seconds)} s`,
  );
  return finding('stalls', status, `Stalled subscriptions: ${total}`, particulars, total);
}

async function examineExposure(sql: Sql): Promise<Finding> {
  const exposed = await exposedBacklogs(sql, mostParticulars);
  if (exposed.length === 0) return finding('backup', 'ok', 'PostgreSQL has every undelivered message');
  const detail =
    'Only RabbitMQ holds these backlogs; the extension history would put new messages into backups';
  const particulars = exposed.map(
    ({ channel, member, messages }) => `${channel} to ${member}: ${messages} undelivered`,
  );
  const scope = exposed.length === mostParticulars ? `. These are the ${mostParticulars} largest` : '';
  return finding('backup', 'warning', detail + scope, particulars);
}
