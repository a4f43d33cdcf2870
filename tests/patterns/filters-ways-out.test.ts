import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { allianceScene, allianceOf } from '../extensions/alliance-scene.js';
import { deadLettersOf, useKeyedMembers } from '../extensions/keys-support.js';
import { collect, expectArrival, noticesOfType } from '../faults/scene.js';
import { useEndpoints } from '../support/endpoint.js';
import { unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { inLeeds, leeds, overHttp, takeOverHttp, topicWith, withFile, york } from './topic.js';

const { system, channelWith } = useKeyedMembers();
const startEndpoint = useEndpoints();
const limits = { imposedFilter: inLeeds, fields: ['town'] };
const secret = { ...leeds, cause: 'hidden' };
const cut = '{"town":"Leeds"}';

const download = async (member, { id }) =>
  (await overHttp(system, member).call('GET', `/v1/messages/${id}/attachments/0`)).status;

describe('the history', () => {
  test('is filtered and cut down, in pages and in a replay', async () => {
    const { reader, channel, publish, impose, choose } = await topicWith(system, {}, { history: true });
    await publish([secret, ...Array(30).fill(york), secret, york, secret]);
    await takeOverHttp(overHttp(system, reader), channel, 34);
    await impose(limits);
    const page = await overHttp(system, reader).call('GET', `/v1/channels/${channel}/history?limit=2`);
    expect(page.json).toMatchObject({
      items: [
        { sequence: 1, body: cut },
        { sequence: 32, body: cut },
      ],
      next: '32',
    });
    expect((await all(reader.history.list(channel, { limit: 1 }))).map(({ sequence }) => sequence)).toEqual([
      1, 32, 34,
    ]);

    await reader.history.replay(channel, { from: 2 });
    expect(await takeOverHttp(overHttp(system, reader), channel, 2)).toMatchObject(
      [32, 34].map((replayOf) => ({ body: cut, marks: { replayOf, limited: true } })),
    );
    await choose({ types: ['other'] });
    expect(await all(reader.history.list(channel))).toEqual([]);
  });
});

describe.each([true, false])('attachments, where history is %s,', (history) => {
  test('are open for what passes, and closed for the rest even before it is received', async () => {
    const { reader, channel, publish, impose } = await topicWith(system, {}, { history });
    const [hidden, shown] = await publish([york, leeds], withFile);
    await impose({ imposedFilter: inLeeds });
    // A new queue's bodies are kept for a while even without history.
    if (!history)
      await system.query(
        'UPDATE journal SET parcel = NULL WHERE keep_until IS NULL AND attachments IS NOT NULL',
      );
    expect(await download(reader, hidden)).toBe(403);
    await takeOverHttp(overHttp(system, reader), channel, 1);
    expect([await download(reader, hidden), await download(reader, shown)]).toEqual([403, 200]);
    await impose({ imposedFilter: { condition: 'json.town == "Hull"' } });
    expect(await download(reader, shown)).toBe(403);
  });

  test('are neither listed nor open for a reader that is limited to fields', async () => {
    const { reader, channel, publish } = await topicWith(system, limits, { history });
    const [sent] = await publish([secret], withFile);
    expect(await takeOverHttp(overHttp(system, reader), channel, 1)).toMatchObject([{ attachments: [] }]);
    if (!history)
      await system.query(
        'UPDATE journal SET parcel = NULL WHERE keep_until IS NULL AND attachments IS NOT NULL',
      );
    expect(await download(reader, sent)).toBe(403);
  });
});

test('the feed has only what passes, cut down, and changes with the limits', async () => {
  const { reader, channel, publish, impose } = await topicWith(system, {}, { history: true });
  await publish([secret, york], withFile);
  const read = (headers = {}) =>
    overHttp(system, reader).call('GET', `/v1/channels/${channel}/feed`, { headers });
  const whole = await read();
  expect(String(whole.bytes)).toMatch(/York.*hidden/s);
  await impose(limits);
  const limited = String((await read({ 'if-none-match': whole.headers.etag })).bytes);
  expect(limited).toContain('Leeds');
  expect(limited).not.toMatch(/York|hidden|certificate/);
});

test('a webhook gets only what passes, cut down', async () => {
  const { reader, channel, publish } = await topicWith(system, limits);
  const endpoint = await startEndpoint();
  await reader.webhooks.set(channel, { url: endpoint.url });
  await publish([york, secret]);
  await eventually(() => expect(endpoint.texts).toEqual([cut]));
});

test('a request that is filtered out has no provider, and one that is cut down can be answered', async () => {
  const { owner, reader, channel } = await topicWith(system, limits);
  await reader.serve(channel, (request) => request.json());
  await expect(owner.request(channel, york)).rejects.toMatchObject({ code: 'no_provider' });
  expect((await owner.request(channel, secret)).text()).toBe(cut);
});

test('dead letters are shown and redriven as the limits are now', async () => {
  const { reader, channel, publish, impose, expectStatus } = await topicWith(system);
  const [hidden, shown] = await publish([york, secret], withFile);
  const receiver = await reader.receive(channel, (message) => message.reject('Not now'));
  await deadLettersOf(reader, channel, 2);
  await receiver.close();
  await impose(limits);

  expect(await deadLettersOf(reader, channel, 1)).toMatchObject([
    { id: shown.id, size: cut.length, attachments: [] },
  ]);
  expect((await reader.deadLetters.get(channel, reader.member, shown.id)).text()).toBe(cut);
  await expect(reader.deadLetters.get(channel, reader.member, hidden.id)).rejects.toMatchObject({
    code: 'not_found',
  });
  expect(await download(reader, hidden)).toBe(403);
  await reader.deadLetters.redrive(channel, reader.member, { all: true });
  await expectArrival(await collect(reader, channel), [cut]);
  await expectStatus(hidden.id, 'filtered');
});

test("a subscriber's own filter sees only its fields", async () => {
  const condition = `!has(json.cause) && message.size == ${cut.length} && size(message.attachments) == 0`;
  const { reader, channel, publish } = await topicWith(system, { ...limits, filter: { condition } });
  await publish([secret], withFile);
  await expectArrival(await collect(reader, channel), [cut]);
});

test('tracking shows a reader nothing of a filtered message, and does not count it as acknowledged', async () => {
  const { owner, reader, channel, publish } = await topicWith(system, limits);
  await owner.extensions.enable(channel, 'tracking', { receipts: true });
  const notices = await collect(owner, owner.mailbox);
  const [hidden, shown] = await publish([york, leeds, york], { correlationId: 'case' });
  const condition = await owner.tracking.attach(hidden.id, {
    expect: 'acknowledgement',
    withinSeconds: 3600,
  });
  await takeOverHttp(overHttp(system, reader), channel, 1);

  await eventually(() =>
    expect(noticesOfType(notices, 'quayside.tracking.receipt')).toMatchObject([{ ids: [shown.id] }]),
  );
  expect(await owner.tracking.condition(condition.id)).toMatchObject({ status: 'open', fulfilledBy: [] });
  const { messages } = await owner.tracking.timeline(hidden.id);
  expect(messages[0].events.map(({ event }) => event)).toEqual(['sent', 'published', 'filtered']);
  await expect(reader.tracking.timeline(hidden.id)).rejects.toMatchObject({ code: 'forbidden' });
  const page = await overHttp(system, reader).call('GET', '/v1/tracking/messages?correlationId=case&limit=1');
  expect(page.json).toMatchObject({ items: [{ id: shown.id }], next: null });
});

test('a limited reader cannot take the channel as the source of a composition', async () => {
  const { reader, channel, impose } = await topicWith(system);
  const own = unique('own');
  await reader.channels.create({ name: own });
  const merge = () => reader.extensions.enable(own, 'composition', { from: [channel] });
  await merge();
  const notices = await collect(reader, reader.mailbox);
  await impose({ fields: ['town'] });
  const reason = `${reader.member} may read only part of ${channel}`;
  await eventually(() =>
    expect(noticesOfType(notices, 'quayside.extension.lapsed')).toMatchObject([{ reason }]),
  );
  await expect(merge()).rejects.toThrow(reason);
});

test("an alliance's limits bind those who read only through it, and a member's own bind it everywhere", async () => {
  const { owner, fire, police, channel, alliance } = await allianceScene(system);
  const coast = await system.member('coast');
  const second = await allianceOf(coast, police);
  await owner.subscriptions.set(channel, alliance, limits);
  await owner.subscriptions.set(channel, second, { fields: ['cause'] });
  await owner.subscriptions.set(channel, coast.member, { right: 'read', imposedFilter: inLeeds });
  const received = await Promise.all([fire, police, coast].map((ally) => collect(ally, channel)));
  for (const town of ['York', 'Leeds']) await owner.send(channel, { town, cause: 'c', name: 'n' });

  await expectArrival(received[0], [cut]);
  await expectArrival(received[1], ['{"cause":"c"}', '{"town":"Leeds","cause":"c"}']);
  await expectArrival(received[2], ['{"town":"Leeds","cause":"c","name":"n"}']);
  await owner.subscriptions.set(channel, alliance, { fields: ['name'] });
  await owner.send(channel, { ...leeds, name: 'm' });
  await expectArrival(received[0], [cut, '{"name":"m"}']);
});

test('a signed message that is cut down is marked, has no digest of the whole, and is not called forged', async () => {
  const { owner, writer, reader, channel } = await channelWith({ signing: {} });
  await owner.subscriptions.set(channel, reader.member, limits);
  const { id } = await writer.send(channel, secret, { idempotencyKey: 'case-17' });
  const received = await collect(reader, channel);
  await expectArrival(received, [cut]);
  expect(received[0]).toMatchObject({ id, signature: undefined, verification: undefined });
  expect(received[0].marks).toEqual({ limited: true });

  // With all that the reader could guess or look up, it still cannot work out the id.
  const [{ sender, place }] = await system.query(
    'SELECT sender_id AS sender, channel_id AS place FROM journal JOIN channels ON id = channel_id WHERE name = $1',
    [channel],
  );
  const guess = createHash('sha256').update(`key ${sender} ${place} case-17`).digest('base64url');
  expect(id.slice(0, 22)).not.toBe(guess.slice(0, 22));
});

describe('on an encrypted channel', () => {
  test('only type and header can be filtered on', async () => {
    const { owner, writer, reader, channel } = await channelWith({ encryption: {} });
    const impose = (terms) => owner.subscriptions.set(channel, reader.member, terms);
    for (const terms of [{ imposedFilter: inLeeds }, { fields: ['town'] }])
      await expect(impose(terms)).rejects.toThrow('The channel is encrypted');
    await impose({ imposedFilter: { condition: 'message.type == "b"' } });
    for (const type of ['a', 'b']) await writer.send(channel, type, { type });
    await expectArrival(await collect(reader, channel), ['b']);
  });

  test('a condition from before takes no ciphertext for a harmless body', async () => {
    const { owner, writer, reader, channel } = await channelWith({});
    await owner.subscriptions.set(channel, reader.member, {
      imposedFilter: { condition: '!has(json.cause)' },
    });
    await owner.extensions.enable(channel, 'encryption');
    const notices = await collect(owner, owner.mailbox);
    const { id } = await writer.send(channel, secret);
    await eventually(() =>
      expect(noticesOfType(notices, 'quayside.subscription.filter-failed')).toMatchObject([
        { id, reason: 'the body is encrypted', outcome: 'filtered' },
      ]),
    );
  });
});
