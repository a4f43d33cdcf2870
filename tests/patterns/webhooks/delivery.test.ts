import { expect, test } from '@jest/globals';
import { HTTP } from 'cloudevents';
import { envelopeOf } from '../../../bench/chaos/webhook-request.js';
import { numerals } from '../../faults/scene.js';
import { answer, type Call } from '../../support/endpoint.js';
import { all, eventually } from '../../support/waiting.js';
import { nextNotice } from '../feeds/samples.js';
import { attemptsOf, untilDelivered, useWebhooks } from './scene.js';

const { system, listen, subscribed, hooked } = useWebhooks();

test.concurrent('any 2xx acknowledges, even if its body breaks off, and each attempt is listed', async () => {
  const statuses = [200, 201, 202, 204, 299];
  const { owner, reader, channel, endpoint } = await hooked((call, index) => {
    if (index < statuses.length) answer(call, statuses[index]);
    else call.response.write('half', () => call.response.socket!.end());
  });
  const texts = ['a', 'b', 'c', 'd', 'e', 'f'];
  const sent = await Promise.all(texts.map((text) => owner.send(channel, text)));
  expect(await attemptsOf(reader, channel, 6)).toMatchObject(
    sent.map(({ id }, index) => ({
      messageIds: [id],
      status: statuses[index] ?? 200,
      outcome: 'acknowledged',
    })),
  );
  await untilDelivered(reader, channel);
  expect(endpoint.texts).toEqual(texts);
  expect(await all(reader.webhooks.attempts(channel, { messageId: sent[2].id }))).toMatchObject([
    { number: 3 },
  ]);
});

test.concurrent("a sender's text stays text in the request's headers", async () => {
  const { owner, channel, endpoint } = await hooked();
  const header = {
    type: 'a\r\nAuthorization: Basic x',
    correlationId: ' 1+1 = 100% ',
    headers: { District: 'São', district: '', 'a b:\n案': '😀' },
  };
  await owner.send(channel, 'text', header);
  const { headers } = await endpoint.call(1);
  expect(envelopeOf(headers)).toMatchObject(header);
  expect(headers.authorization).toBeUndefined();
});

test.concurrent(
  'an endpoint that is down keeps its backlog whatever maxAttempts, and is reported',
  async () => {
    const { owner, reader, channel, endpoint } = await hooked();
    const mailbox = await listen();
    await reader.webhooks.set(reader.mailbox, { url: mailbox.url });
    await reader.subscriptions.set(channel, reader.member, { maxAttempts: 1 });
    await endpoint.stop();
    await Promise.all(['one', 'two'].map((text) => owner.send(channel, text)));

    const notice = await mailbox.call(1, 25_000);
    expect(envelopeOf(notice.headers)).toMatchObject({
      sender: 'quayside',
      type: 'quayside.webhook.failing',
    });
    const error = expect.stringContaining('ECONNREFUSED');
    expect(JSON.parse(mailbox.texts[0])).toMatchObject({ channel, failures: 6, error });
    expect(await reader.webhooks.get(channel)).toMatchObject({
      failingSince: expect.any(String),
      lastAttempt: { outcome: 'unavailable', status: null, error },
    });

    await endpoint.start();
    await untilDelivered(reader, channel);
    expect(endpoint.texts).toEqual(['one', 'two']);
    await eventually(async () => {
      expect(await reader.webhooks.get(channel)).toMatchObject({
        failures: 0,
        failingSince: null,
        retryAt: null,
      });
    });
  },
);

test.concurrent('a redirect, an error and a timeout are retried in place, under one webhook-id', async () => {
  const elsewhere = await listen();
  const script = [
    (call: Call) => answer(call, 302, { location: elsewhere.url }),
    (call: Call) => answer(call, 404, {}, 'No such\0 page'),
    () => {},
  ];
  const { owner, reader, channel, endpoint } = await hooked(
    (call, index) => (index < script.length ? script[index](call) : answer(call, 204)),
    { timeoutSeconds: 3 },
  );
  await Promise.all(['one', 'two'].map((text) => owner.send(channel, text)));
  expect((await attemptsOf(reader, channel, 5)).map(({ outcome, error }) => [outcome, error])).toEqual([
    ['failed', 'The endpoint answered 302: redirects are not followed'],
    ['failed', 'The endpoint answered 404: No such\ufffd page'],
    ['unavailable', 'No complete answer within 3000 ms'],
    ['acknowledged', null],
    ['acknowledged', null],
  ]);
  expect(endpoint.texts).toEqual(['one', 'one', 'one', 'one', 'two']);
  expect(new Set(endpoint.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(2);
  expect(elsewhere.calls).toEqual([]);
});

test.concurrent('a redriven message has a new webhook-id, so that it is not taken for a repeat', async () => {
  const { owner, reader, channel, endpoint } = await hooked((call, index) =>
    index === 0 ? answer(call, 422, { 'quayside-verdict': 'reject' }) : answer(call, 204),
  );
  await owner.send(channel, 'again');
  await untilDelivered(reader, channel);
  await reader.deadLetters.redrive(channel, reader.member, { all: true });
  const [first, second] = [await endpoint.call(1), await endpoint.call(2)];
  expect(second.headers['quayside-id']).toBe(first.headers['quayside-id']);
  expect(second.headers['webhook-id']).not.toBe(first.headers['webhook-id']);
});

test.concurrent('Retry-After is waited out, until the member changes the webhook', async () => {
  const waits = ['2', new Date(Date.now() + 86_400_000).toUTCString()];
  const { owner, reader, channel, endpoint } = await hooked((call, index) =>
    index < waits.length ? answer(call, 429, { 'retry-after': waits[index] }) : answer(call, 204),
  );
  await owner.send(channel, 'patient');
  expect((await endpoint.call(2)).at - endpoint.calls[0].at).toBeGreaterThanOrEqual(2000);
  await eventually(async () => {
    const minutes = (Date.parse((await reader.webhooks.get(channel)).retryAt!) - Date.now()) / 60_000;
    expect(Math.round(minutes)).toBe(60);
  });
  await reader.webhooks.set(channel, {});
  await untilDelivered(reader, channel);
  expect(endpoint.calls).toHaveLength(3);
});

test.concurrent("the owner's filter and field limit hold for a webhook", async () => {
  const { owner, reader, channel, endpoint } = await hooked();
  const terms = { imposedFilter: { types: ['moved'] }, fields: ['street'] };
  await owner.subscriptions.set(channel, reader.member, terms);
  for (const type of ['died', 'moved']) await owner.send(channel, { street: type, income: 1 }, { type });
  await untilDelivered(reader, channel);
  expect(endpoint.texts.map((text) => JSON.parse(text))).toEqual([{ street: 'moved' }]);
});

test.concurrent('an endpoint that hangs holds up no other', async () => {
  const { owner, channel, endpoint: hung, reader } = await hooked(() => {});
  const [other, quick] = [await system.member('other'), await listen()];
  await owner.subscriptions.set(channel, other.member);
  await other.webhooks.set(channel, { url: quick.url });
  await Promise.all(['one', 'two', 'three'].map((text) => owner.send(channel, text)));
  await Promise.all([quick.call(3), hung.call(1)]);
  expect(hung.texts).toEqual(['one']);
  await reader.webhooks.remove(channel);
});

test.concurrent('an SDK receiver takes over from the webhook, which goes on once it has left', async () => {
  const { owner, reader, channel, endpoint } = await hooked((call) => answer(call, 503));
  await owner.send(channel, 'stuck');
  await endpoint.call(1);
  const received: string[] = [];
  const receiver = await reader.receive(channel, (message) => void received.push(message.text()));
  await eventually(() => expect(received).toEqual(['stuck']));
  endpoint.handle = (call) => answer(call, 204);
  await owner.send(channel, 'to the receiver');
  await untilDelivered(reader, channel);
  await receiver.close();
  await owner.send(channel, 'to the webhook');
  await untilDelivered(reader, channel);
  expect(received).toEqual(['stuck', 'to the receiver']);
  expect([...new Set(endpoint.texts)]).toEqual(['stuck', 'to the webhook']);
});

test.concurrent.each(['cloudevents-binary', 'cloudevents-structured'] as const)(
  'the format %s gives an event that the cloudevents package reads',
  async (format) => {
    const { owner, channel, endpoint } = await hooked(undefined, { format });
    const { id } = await owner.send(channel, { street: 'Kaj 1' }, { type: 'address.changed' });
    const { headers, body } = await endpoint.call(1);
    const event = HTTP.toEvent({ headers, body: body.toString() });
    expect(event).toMatchObject({ id, type: 'address.changed', data: { street: 'Kaj 1' } });
  },
);

test.concurrent(
  'a backlog goes in batches; after a failure, only the faulty message gets the blame',
  async () => {
    const { owner, reader, channel } = await subscribed();
    await reader.subscriptions.set(channel, reader.member, { maxAttempts: 1 });
    await Promise.all([1, 2, 3, 4].map((number) => owner.send(channel, { number })));
    const accepted: number[][] = [];
    const { url } = await listen((call) => {
      const events = [HTTP.toEvent<{ number: number }>({ ...call, body: call.body.toString() })].flat();
      const numbers = events.map(({ data }) => data!.number);
      if (!numbers.includes(1)) accepted.push(numbers);
      answer(call, numbers.includes(1) ? 500 : 204);
    });
    await reader.webhooks.set(channel, { url, format: 'cloudevents-batch' });
    await untilDelivered(reader, channel);
    expect(accepted).toEqual([[2], [3, 4]]);
    expect(await all(reader.deadLetters.list(channel, reader.member))).toMatchObject([{ sequence: 1 }]);
  },
);

test.concurrent('only the latest 10,000 attempts are kept', async () => {
  const { owner, reader, channel } = await hooked();
  await owner.send(channel, 'first');
  await attemptsOf(reader, channel, 1);
  await system.query(
    `UPDATE webhooks SET attempts = 10000 WHERE reader_id = (
       SELECT readers.id FROM readers JOIN channels ON channels.id = channel_id WHERE name = $1)`,
    [channel],
  );
  await owner.send(channel, 'much later');
  await eventually(async () => {
    expect(await all(reader.webhooks.attempts(channel))).toMatchObject([{ number: 10_001 }]);
  });
});

test.concurrent('a failure deep in a backlog marks and lists only what was really sent', async () => {
  const { owner, reader, channel } = await subscribed();
  const texts = numerals(100);
  await Promise.all(texts.map((text) => owner.send(channel, text)));
  const endpoint = await listen((call, index) => answer(call, index === 70 ? 500 : 204));
  await reader.webhooks.set(channel, { url: endpoint.url });
  const attempts = await attemptsOf(reader, channel, 101);
  expect(endpoint.texts).toEqual(texts.toSpliced(70, 0, '70'));
  const envelopes = endpoint.calls.map(({ headers }) => envelopeOf(headers));
  expect(envelopes.flatMap(({ redelivered }, index) => (redelivered ? [index] : []))).toEqual([71]);
  expect(attempts.map(({ number, messageIds }) => [number, ...messageIds])).toEqual(
    envelopes.map(({ id }, index) => [index + 1, id]),
  );
});

test.concurrent('a request that hangs keeps neither those before it nor those behind it', async () => {
  const { owner, reader, channel } = await subscribed();
  const sent = await Promise.all(numerals(30).map((text) => owner.send(channel, text)));
  const endpoint = await listen((call, index) => index !== 20 && answer(call, 204));
  await reader.webhooks.set(channel, { url: endpoint.url });
  const hanging = await endpoint.call(21);
  await eventually(async () => {
    const tracked = await Promise.all(sent.slice(19, 22).map(({ id }) => owner.track(id)));
    expect(tracked.map(({ recipients }) => recipients[0].status)).toEqual([
      'acknowledged',
      'delivered',
      'pending',
    ]);
    expect(await all(reader.webhooks.attempts(channel))).toHaveLength(21);
  });
  await reader.subscriptions.set(channel, reader.member, { paused: true });
  answer(hanging, 204);
  await attemptsOf(reader, channel, 21);
  expect(endpoint.calls).toHaveLength(21);
  await reader.subscriptions.set(channel, reader.member, { paused: false });
  await untilDelivered(reader, channel);
  expect(endpoint.texts).toEqual(numerals(30));
});

test.concurrent(
  'an endpoint that is gone keeps its backlog, and is not called until it is set again',
  async () => {
    const { owner, reader, channel, endpoint } = await hooked((call, index) =>
      answer(call, index ? 204 : 410),
    );
    await reader.subscriptions.set(channel, reader.member, { maxAttempts: 1 });
    await owner.send(channel, 'kept');
    expect(await nextNotice(reader, 'quayside.webhook.failing')).toMatchObject({ channel, failures: 1 });
    expect(await reader.webhooks.get(channel)).toMatchObject({ isGone: true, retryAt: null });
    expect(await reader.webhooks.set(channel, {})).toMatchObject({ isGone: false });
    await untilDelivered(reader, channel);
    expect(endpoint.texts).toEqual(['kept', 'kept']);
  },
);

test.concurrent('a batch has no more events than the endpoint has asked for', async () => {
  const [{ owner, reader, channel }, endpoint] = await Promise.all([subscribed(), listen()]);
  await Promise.all([1, 2, 3, 4, 5].map((number) => owner.send(channel, { number })));
  await reader.webhooks.set(channel, { url: endpoint.url, format: 'cloudevents-batch', maxBatch: 2 });
  await untilDelivered(reader, channel);
  expect(endpoint.texts.map((text) => JSON.parse(text).length)).toEqual([2, 2, 1]);
});
