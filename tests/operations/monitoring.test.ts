import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { SpanKind, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { parse } from 'yaml';
import { exposedBacklogs } from '../../broker/restore/exposure.js';
import { Database } from '../../platform/database.js';
import { generateKeys } from '../../sdk/keyring.js';
import { wired } from '../faults/proxies.js';
import { collect, Scene } from '../faults/scene.js';
import { answer, useEndpoints } from '../support/endpoint.js';
import { ifInstalled } from '../support/installed.js';
import { freshEnvironment, password, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { quayside } from './drill.js';

jest.setTimeout(60_000);
const startEndpoint = useEndpoints();
let scene: Scene;
let collector: Awaited<ReturnType<typeof startEndpoint>>;
let members: Awaited<ReturnType<Scene['cast']>>;

beforeAll(async () => {
  collector = await startEndpoint((call) => answer(call, 200, {}, '{}'));
  scene = new Scene(await freshEnvironment());
  await scene.addGateway({
    OTEL_EXPORTER_OTLP_ENDPOINT: new URL(collector.url).origin,
    OTEL_BSP_SCHEDULE_DELAY: '50',
    OTEL_SERVICE_NAME: 'harbour',
  });
  members = await scene.cast();
});
afterAll(() => scene.stop());

function call(member: string, path: string, init: RequestInit = {}, url = scene.url) {
  const headers = { authorization: `Basic ${btoa(`${member}:${password}`)}`, ...init.headers };
  return fetch(url + path, { ...init, headers });
}

const scrape = async (url?: string) => (await call('admin', '/metrics', {}, url)).text();

async function newChannel(settings = {}) {
  const { name } = await members.owner.channels.create({ name: unique('channel'), ...settings });
  await members.owner.subscriptions.set(name, 'reader');
  return name;
}

describe('metrics', () => {
  const valueOf = (text: string, series: string) =>
    Number(
      text
        .split('\n')
        .find((line) => line.startsWith(`${series} `))
        ?.split(' ')
        .at(-1),
    );

  test('are for administrators only', async () => {
    expect((await fetch(`${scene.url}/metrics`)).status).toBe(401);
    expect((await call('owner', '/metrics')).status).toBe(403);
  });

  test('count messages by their answer, in a transaction too, and as they are handed out', async () => {
    const channel = await newChannel();
    const before = await scrape();
    await Promise.all(['one', 'two'].map((text) => members.owner.send(channel, text)));
    await members.owner.transactions.run((transaction) => transaction.send(channel, 'three'));
    await members.owner.channels.create({ name: 'unread' });
    await expect(members.owner.send('unread', 'four')).rejects.toMatchObject({ code: 'rejected' });
    const refused = members.owner.transactions.run((transaction) => transaction.send('unread', 'five'));
    await expect(refused).rejects.toMatchObject({ code: 'rejected' });
    const received = await collect(members.reader, channel);
    await eventually(() => expect(received).toHaveLength(3));
    const after = await scrape();
    const series = [
      'sent_total{status="published"}',
      'sent_total{status="rejected"}',
      'handed_out_total',
    ].map((name) => `quayside_messages_${name}`);
    expect(series.map((name) => valueOf(after, name) - valueOf(before, name))).toEqual([3, 2, 3]);
    expect(valueOf(after, 'quayside_sdk_connections')).toBe(3);
  });

  test('get no more series, whatever paths are asked for', async () => {
    const seriesAfterVisits = async () => {
      for (const path of [`/${unique('path')}`, `/v1/channels/${unique('channel')}`])
        await (await call('owner', path)).text();
      return (await scrape()).match(/^quayside_http\S+/gm);
    };
    const series = await seriesAfterVisits();
    expect(series).toContain('quayside_http_requests_total{operation="none",status="404"}');
    expect(await seriesAfterVisits()).toEqual(series);
  });

  test('show a stall, as doctor does, until the receiver returns', async () => {
    const channel = await newChannel({ stallAfterSeconds: 1 });
    await members.owner.send(channel, 'waits');
    const age = `quayside_backlog_age_seconds{channel="${channel}",member="reader"}`;
    await eventually(async () =>
      expect(await scrape()).toContain('quayside_stalled_subscriptions{kind="channel"} 1'),
    );
    expect(await scrape()).toContain(age);
    expect(await quayside(scene.environment, 'doctor')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(`stalls +problem[^]*${channel} to reader`),
    });

    await members.reader.receive(channel, () => undefined);
    await eventually(async () => {
      const text = await scrape();
      expect(text).toContain('quayside_stalled_subscriptions{kind="channel"} 0');
      expect(text).not.toContain(age);
    });
  });

  test('count a transaction whose outcome has long been owed', async () => {
    await scene.query(`INSERT INTO transactions (id, initiator_id, allows_held, incarnation, expires_at, outcome, decided_at)
      SELECT age, 1, false, 1, now(), 'committed', now() - age::interval FROM unnest('{1 s, 1 h}'::text[]) AS age;
      INSERT INTO transaction_branches SELECT id, id, 1, 'cases' FROM transactions WHERE finished_at IS NULL`);
    expect(await scrape()).toContain('quayside_unapplied_transactions 1');
  });

  test('are still given while both servers are away, and say so', async () => {
    const apart = new Scene(await freshEnvironment());
    const { QUAYSIDE_DATABASE_URL, QUAYSIDE_AMQP_URL } = apart.environment;
    const [database, rabbit] = [await wired(QUAYSIDE_DATABASE_URL), await wired(QUAYSIDE_AMQP_URL)];
    try {
      const { url } = await apart.addGateway({
        QUAYSIDE_DATABASE_URL: database.url,
        QUAYSIDE_AMQP_URL: rabbit.url,
      });
      const ups = async () => (await scrape(url)).match(/^quayside_\w+_up \d/gm);
      expect(await ups()).toEqual(['quayside_postgresql_up 1', 'quayside_rabbitmq_up 1']);
      for (const { wire } of [database, rabbit]) wire.blackHole();
      expect(await ups()).toEqual(['quayside_postgresql_up 0', 'quayside_rabbitmq_up 0']);
    } finally {
      await apart.stop();
      for (const { wire } of [database, rabbit]) {
        wire.cut();
        wire.restore();
      }
    }
  });
});

test('the largest backlog that only RabbitMQ holds is found behind longer ones that PostgreSQL has', async () => {
  const channels = [];
  for (const length of [23, 22, 21, 20, 19]) {
    const channel = await newChannel();
    await Promise.all(Array.from({ length }, () => members.owner.send(channel, 'waits')));
    channels.push(channel);
  }
  const database = new Database(scene.environment.QUAYSIDE_DATABASE_URL, 1);
  try {
    await database.query(
      `UPDATE journal SET parcel = CASE WHEN name = ANY ($2) THEN NULL ELSE coalesce(parcel, '') END
       FROM channels WHERE id = channel_id AND name = ANY ($1)`,
      [channels, channels.slice(3)],
    );
    expect(await exposedBacklogs(database, 1)).toEqual([
      { channel: channels[3], member: 'reader', messages: 20 },
    ]);
  } finally {
    await database.close();
  }
});

describe('alert rules', () => {
  const read = (file: string) => parse(readFileSync(`docker/${file}`, 'utf8'));
  const rules: { alert: string; expr: string }[] = read('alerts.yaml').groups[0].rules;
  const [{ input_series: inputs, alert_rule_test: cases }] = read('alerts.test.yaml').tests;

  test('are each tried until they fire, on series that a gateway really has', async () => {
    const fired = cases.filter((tried) => tried.exp_alerts).map(({ alertname }) => alertname);
    expect(fired).toEqual(rules.map(({ alert }) => alert));
    const text = await scrape();
    for (const { series } of inputs.filter(({ series }) => !series.startsWith('up{')))
      expect(text).toContain(`\n${series.replace(/job="quayside",instance="one",?/, '').replace('{}', '')} `);
  });

  ifInstalled('promtool')('under promtool', () => {
    test('fire when they should, and not before', () => {
      expect(String(execFileSync('promtool', ['test', 'rules', 'docker/alerts.test.yaml']))).toContain(
        'SUCCESS',
      );
    });
  });
});

describe('the log', () => {
  const linesOf = (requestId: string | null) =>
    eventually(async () => {
      const lines = (await scene.log(0))
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      const own = lines.filter((line) => line.requestId === requestId);
      expect(own.at(-1)?.message).toBe('Request');
      return own;
    });

  test("has a request under the caller's id, with its member and outcome but not its query", async () => {
    const response = await call('reader', '/v1/channels/absent?force=true', {
      method: 'DELETE',
      headers: { 'x-request-id': 'case-17' },
    });
    expect(response.headers.get('x-request-id')).toBe('case-17');
    const lines = await linesOf('case-17');
    expect(lines).toMatchObject([
      { method: 'DELETE', member: 'reader', params: { channel: 'absent' }, status: 404, code: 'not_found' },
    ]);
    expect(JSON.stringify(lines)).not.toContain('force');
  });

  test('has the cause of a failure under the id that the answer gave, where the caller offered no usable one', async () => {
    await scene.query('ALTER TABLE requests RENAME TO mislaid');
    const response = await call('admin', '/v1/requests', { headers: { 'x-request-id': 'two "words"' } });
    await scene.query('ALTER TABLE mislaid RENAME TO requests');
    expect(response.headers.get('x-request-id')).toMatch(/^[\da-f-]{36}$/);
    expect(await linesOf(response.headers.get('x-request-id'))).toMatchObject([
      { level: 'error', cause: expect.stringContaining('requests') },
      { status: 500 },
    ]);
    expect(await scrape()).toContain('quayside_internal_errors_total 1');
  });
});

describe('a trace', () => {
  const own = new InMemorySpanExporter();
  const application = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(own)] });
  beforeAll(() => application.register());
  afterAll(() => application.shutdown());

  const exported = () =>
    collector.calls.flatMap(({ body }) =>
      JSON.parse(String(body)).resourceSpans.flatMap(({ scopeSpans }) => scopeSpans[0].spans),
    );
  const gatewaySpan = (traceId: string, name: string) =>
    eventually(() => {
      const span = exported().find((span) => span.traceId === traceId && span.name === name);
      return {
        ...span,
        attributes: Object.fromEntries(
          span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]),
        ),
      };
    });
  const ownSpan = (name: string) =>
    eventually(() => {
      const span = own.getFinishedSpans().find((span) => span.name === name)!;
      return Object.assign(span, span.spanContext());
    });
  const parent = (digit: string) => ({
    traceparent: `00-${digit.repeat(32)}-${'1'.repeat(16)}-01`,
    tracestate: 'portal=7',
  });

  test("runs from a caller's span through the gateway to the provider's handler, and back with the reply", async () => {
    const channel = await newChannel();
    await members.reader.serve(channel, () => trace.getActiveSpan()?.spanContext().spanId);
    const [traceId, reply] = await trace
      .getTracer('test')
      .startActiveSpan(
        'case',
        async (span) =>
          [
            span.spanContext().traceId,
            await members.owner.request(channel, 'question', { timeoutMs: 20_000 }),
          ] as const,
      );

    const [send, process] = [await ownSpan(`send ${channel}`), await ownSpan(`process ${channel}`)];
    expect(send).toMatchObject({ traceId, kind: SpanKind.PRODUCER });
    expect(process).toMatchObject({
      traceId,
      kind: SpanKind.CONSUMER,
      parentSpanContext: { spanId: send.spanId },
    });
    expect(reply.text()).toBe(process.spanId);
    expect(reply.traceparent).toContain(traceId);
    const attributes = {
      'messaging.system': 'quayside',
      'messaging.destination.name': channel,
      'messaging.message.id': send.attributes['messaging.message.id'],
    };
    for (const operation of ['publish', 'deliver'])
      expect(await gatewaySpan(traceId, `${operation} ${channel}`)).toMatchObject({
        parentSpanId: send.spanId,
        attributes,
      });
    expect(String(collector.calls[0].body)).toContain('harbour');
  });

  test('runs from an HTTP sender to an HTTP receiver and a webhook', async () => {
    const channel = await newChannel();
    const endpoint = await startEndpoint();
    await members.owner.subscriptions.set(channel, 'admin');
    await members.admin.webhooks.set(channel, { url: endpoint.url });
    await call('owner', `/v1/channels/${channel}/messages`, {
      method: 'POST',
      body: 'traced',
      headers: parent('a'),
    });
    const received = await call('reader', `/v1/channels/${channel}/receive`, {
      method: 'POST',
      body: '{"waitSeconds":10}',
    });
    expect((await received.json()).messages).toMatchObject([parent('a')]);

    const traceId = 'a'.repeat(32);
    const { spanId } = await gatewaySpan(traceId, `push ${channel}`);
    expect((await endpoint.call(1)).headers).toMatchObject({
      traceparent: `00-${traceId}-${spanId}-01`,
      tracestate: 'portal=7',
    });
    expect((await gatewaySpan(traceId, 'POST /v1/channels/{channel}/messages')).attributes).toMatchObject({
      'http.response.status_code': 201,
    });
  });

  test('runs from a SOAP sender to a SOAP service', async () => {
    const channel = await newChannel();
    const body =
      '<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><case xmlns="urn:cases"/></Body></Envelope>';
    const headers = { 'content-type': 'application/soap+xml', ...parent('9') };
    await call('owner', `/v1/channels/${channel}/soap`, { method: 'POST', body, headers });
    const service = await startEndpoint();
    await members.reader.webhooks.set(channel, { url: service.url, format: 'soap' });
    expect((await service.call(1)).headers.traceparent).toContain('9'.repeat(32));
  });

  test('is no part of a signature, nor of what makes a resend the same message', async () => {
    const channel = await newChannel();
    const signer = await scene.connect('owner');
    await signer.keys.register(await generateKeys());
    const first = await signer.send(channel, 'once', {
      idempotencyKey: 'case-1',
      sign: true,
      ...parent('b'),
    });
    expect(
      await signer.send(channel, 'once', { idempotencyKey: 'case-1', sign: true, ...parent('c') }),
    ).toEqual(first);
    const received = await collect(members.reader, channel);
    await eventually(() => expect(received).toHaveLength(1));
    expect(received[0].traceparent).toContain('b'.repeat(32));
    expect(received[0].verification).toMatchObject({ status: 'verified' });
  });

  test('is not started for a message that has none, or a malformed one', async () => {
    const channel = await newChannel();
    const received = await collect(members.reader, channel);
    await members.owner.send(channel, 'plain');
    for (const traceparent of ['nonsense', parent('0').traceparent, `${parent('d').traceparent}-more`])
      await call('owner', `/v1/channels/${channel}/messages`, {
        method: 'POST',
        body: 'malformed',
        headers: { traceparent },
      });
    await members.owner.send(channel, 'traced', parent('e'));
    await gatewaySpan('e'.repeat(32), `deliver ${channel}`);
    await ownSpan(`process ${channel}`);
    expect(received.map(({ traceparent }) => traceparent !== undefined)).toEqual([
      false,
      false,
      false,
      false,
      true,
    ]);
    for (const spans of [exported(), own.getFinishedSpans()])
      expect(spans.filter(({ name }) => name.endsWith(channel))).toHaveLength(2);
  });

  test('is carried, but not exported, unless the OTEL variables ask for that', async () => {
    const silent = await startEndpoint();
    const gateway = await scene.addGateway({
      OTEL_EXPORTER_OTLP_ENDPOINT: new URL(silent.url).origin,
      OTEL_SDK_DISABLED: 'true',
    });
    const channel = await newChannel();
    await call(
      'owner',
      `/v1/channels/${channel}/messages`,
      { method: 'POST', body: 'traced', headers: parent('f') },
      gateway.url,
    );
    await gateway.stop();
    const received = await collect(members.reader, channel);
    await eventually(() => expect(received).toMatchObject([parent('f')]));
    expect(silent.calls).toEqual([]);
  });
});
