import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { activity } from '../../platform/metrics.js';
import { ignore, within } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';
import { type Census, takeCensus } from './census.js';

/** Well within the 10 s that Prometheus waits. */
const patienceMs = 4000;

let processMetrics: Registry | undefined;

/** In Prometheus' text format. It answers while the servers are away too, since that is when it matters. */
export async function readMetrics({
  database,
  presence,
  rabbit,
}: Core): Promise<{ contentType: string; text: string }> {
  if (!processMetrics) collectDefaultMetrics({ register: (processMetrics = new Registry()) });
  const answerOf = <Answer>(work: Promise<Answer>): Promise<Answer | undefined> =>
    within(patienceMs, work.catch(ignore), ignore);
  const [census, takesMessages] = await Promise.all([
    presence.isFresh ? answerOf(takeCensus(database, 'any backlogs')) : undefined,
    answerOf(rabbit.check().then(() => true)),
  ]);
  const state = new Registry();
  gauge(state, 'postgresql_up', 'Whether PostgreSQL answers this gateway').set(census ? 1 : 0);
  gauge(state, 'rabbitmq_up', 'Whether RabbitMQ takes messages from this gateway').set(takesMessages ? 1 : 0);
  if (census) addCensus(state, census);
  return {
    contentType: state.contentType,
    text: await Registry.merge([state, activity, processMetrics]).metrics(),
  };
}

function addCensus(state: Registry, census: Census): void {
  const ages = gauge(state, 'backlog_age_seconds', 'Age of the oldest undelivered message', [
    'channel',
    'member',
  ]);
  for (const { channel, member, seconds } of census.backlogs) ages.set({ channel, member }, seconds);
  const stalls = gauge(
    state,
    'stalled_subscriptions',
    "Backlogs older than their channel's stallAfterSeconds",
    ['kind'],
  );
  for (const [kind, count] of Object.entries(census.stalled)) stalls.set({ kind }, count);
  gauge(state, 'held_messages', "Messages that await an owner's decision").set(census.held);
  gauge(state, 'dead_letters', 'Dead letters that await a redrive or a discard').set(census.deadLetters);
  gauge(state, 'lost_deliveries', 'Deliveries reported as lost in the last 24 hours').set(census.lostLately);
  gauge(state, 'failing_webhooks', 'Webhooks whose latest attempt did not get through').set(
    census.failingWebhooks,
  );
  gauge(state, 'unapplied_transactions', "Outcomes that a member's database has owed for over a minute").set(
    census.unappliedTransactions,
  );
  gauge(state, 'gateways', 'Gateways that are running').set(census.gateways);
}

function gauge(registry: Registry, name: string, help: string, labelNames: string[] = []): Gauge {
  return new Gauge({ name: `quayside_${name}`, help, labelNames, registers: [registry] });
}
