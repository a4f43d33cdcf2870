import { describe, expect, test } from '@jest/globals';
import { collect, expectArrival, noticesOfType, numerals } from '../faults/scene.js';
import { expectProblem } from '../http/client.js';
import { useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { inLeeds, leeds, overHttp, takeOverHttp, topicWith, york } from './topic.js';

const system = useSystem();
const failed = 'quayside.subscription.filter-failed';

describe('a filter', () => {
  test('by type concerns its own subscriber only, and the sender sees whom it left out', async () => {
    const { owner, reader, channel } = await topicWith(system, { filter: { types: ['birth', 'death'] } });
    const other = await system.member('other');
    await owner.subscriptions.set(channel, other.member);
    const [received, everything] = [await collect(reader, channel), await collect(other, channel)];
    const notices = await collect(owner, owner.mailbox);
    const { id } = await owner.send(channel, 'a', { type: 'move' });
    await Promise.all([owner.send(channel, 'b'), owner.send(channel, 'c', { type: 'death' })]);
    await expectArrival(received, ['c']);
    await expectArrival(everything, ['a', 'b', 'c']);
    await eventually(async () =>
      expect((await owner.track(id)).recipients).toEqual([
        { member: reader.member, status: 'filtered', reason: "Left out by the recipient's filter" },
        { member: other.member, status: 'acknowledged' },
      ]),
    );
    expect(notices).toEqual([]);
  });

  test('judges header, JSON and XML, and must be passed along with the imposed one', async () => {
    const { owner, reader, channel } = await topicWith(system);
    const path = `/v1/channels/${channel}/subscriptions/${reader.member}`;
    const imposedFilter = {
      condition: 'message.contentType == "text/xml" ? xml.text("//e:town") == "Leeds" : json.town == "Leeds"',
      namespaces: { e: 'urn:events' },
    };
    const filter = { condition: 'message.headers.source == "office"' };
    await overHttp(system, owner).call('PUT', path, { json: { imposedFilter } });
    const answer = await overHttp(system, reader).call('PUT', path, { json: { filter } });
    expect(answer.json).toMatchObject({ filter, imposedFilter, fields: null });

    const xml = (town: string) => `<move xmlns="urn:events"><town>${town}</town></move>`;
    for (const source of ['web', 'office']) {
      for (const town of ['York', 'Leeds']) {
        await owner.send(channel, { town }, { headers: { source } });
        await owner.send(channel, xml(town), { headers: { source }, contentType: 'text/xml' });
      }
    }
    expect(await takeOverHttp(overHttp(system, reader), channel, 2)).toMatchObject([
      { sequence: 7, body: JSON.stringify(leeds) },
      { sequence: 8, body: xml('Leeds') },
    ]);
  });

  test('keeps the order of many messages, of which every other passes', async () => {
    const { reader, channel, publish, backlog } = await topicWith(system, {
      imposedFilter: { condition: 'int(json.n) % 2 == 0' },
      fields: ['n'],
    });
    await publish(numerals(12_000).map((n) => ({ n: Number(n), secret: n })));
    const received = await collect(reader, channel);
    await expectArrival(
      received,
      numerals(6000).map((n) => `{"n":${2 * Number(n)}}`),
    );
    await eventually(async () => expect((await backlog()).messages).toBe(0));
  });

  test('is in force for the backlog on return, on another gateway too, also for what was handed out', async () => {
    const { reader, channel, publish, impose, expectStatus } = await topicWith(system);
    const client = overHttp(system, reader, (await system.addGateway()).url);
    const [first] = await publish([york, { ...leeds, secret: 1 }, york]);
    const path = `/v1/channels/${channel}`;
    const { messages } = (
      await client.call('POST', `${path}/receive`, { json: { waitSeconds: 10, leaseSeconds: 1 } })
    ).json;
    expect(messages).toHaveLength(3);
    await impose({ imposedFilter: inLeeds, fields: ['town'] });
    expect(await takeOverHttp(client, channel, 1)).toMatchObject([{ sequence: 2, body: '{"town":"Leeds"}' }]);
    await expectStatus(first.id, 'filtered', "Left out by the owner's filter, after it had been handed out");
  });

  test('once lifted, lets waiting messages through whole', async () => {
    const { reader, channel, publish, impose, backlog } = await topicWith(system, { fields: ['town'] });
    await publish([{ ...leeds, street: 'Briggate' }]);
    expect((await backlog()).messages).toBe(1);
    await impose({ fields: null });
    await expectArrival(await collect(reader, channel), ['{"town":"Leeds","street":"Briggate"}']);
  });
});

describe('the terms', () => {
  test("are the subscriber's for its filter, and the owner's for the rest", async () => {
    const { reader, channel, impose } = await topicWith(system, { imposedFilter: inLeeds, fields: ['town'] });
    for (const terms of [{ imposedFilter: null }, { fields: null }])
      await expect(reader.subscriptions.set(channel, reader.member, terms)).rejects.toMatchObject({
        code: 'forbidden',
      });
    await expect(impose({ filter: inLeeds })).rejects.toThrow('the owner sets imposedFilter');
    await expect(
      reader.subscriptions.set(`@${reader.member}`, reader.member, { filter: inLeeds }),
    ).rejects.toThrow('pre-defined');
    expect(await impose({ paused: true })).toMatchObject({ imposedFilter: inLeeds, fields: ['town'] });
  });

  test('are checked when saved', async () => {
    const { owner, reader, channel } = await topicWith(system);
    const cases: [object, string][] = [
      [{ imposedFilter: {} }, 'imposedFilter must have types or a condition'],
      [{ imposedFilter: { type: 'a' } }, 'imposedFilter.type is not a known field'],
      [{ imposedFilter: { types: [] } }, 'imposedFilter.types'],
      [{ imposedFilter: { condition: 'json.a ==' } }, 'imposedFilter.condition is not a valid condition'],
      [{ imposedFilter: { condition: 'message.type' } }, 'it gives string, not bool'],
      [{ imposedFilter: { condition: 'xml.has("//e:a")' } }, 'the prefix e is not in namespaces'],
      [{ fields: [] }, 'fields'],
      [{ fields: ['a', 'b..c'] }, 'fields.1 must be names joined by dots'],
    ];
    for (const [json, cause] of cases) {
      const path = `/v1/channels/${channel}/subscriptions/${reader.member}`;
      expectProblem(await overHttp(system, owner).call('PUT', path, { json }), 400, cause);
    }
  });

  test('that the owner imposed outlast leaving and asking again', async () => {
    const { owner, reader, channel } = await topicWith(system, {
      imposedFilter: inLeeds,
      fields: ['town'],
      filter: { types: ['a'] },
    });
    await reader.subscriptions.remove(channel, reader.member);
    await owner.requests.approve((await reader.subscriptions.ask(channel)).id);
    expect(await reader.subscriptions.status(channel, reader.member)).toMatchObject({
      imposedFilter: inLeeds,
      fields: ['town'],
      filter: null,
    });
  });
});

describe('a message that cannot be judged', () => {
  test("is left out, and the filter's author is told once", async () => {
    const { owner, reader, channel, publish, expectStatus } = await topicWith(system, {
      imposedFilter: inLeeds,
      filter: { condition: 'json.age > 17' },
    });
    const notices = [await collect(owner, owner.mailbox), await collect(reader, reader.mailbox)];
    const sent = await publish(['not JSON', {}, leeds, leeds, { ...leeds, age: 40 }]);
    await expectArrival(await collect(reader, channel), ['{"town":"Leeds","age":40}']);
    await expectStatus(sent[1].id, 'filtered', "Could not be judged by the owner's filter");
    await eventually(() =>
      expect(notices.map((mail) => noticesOfType(mail, failed))).toMatchObject([
        [{ id: sent[0].id, reason: 'the body cannot be read as JSON', outcome: 'filtered' }],
        [{ id: sent[2].id, reason: 'no such key in json.age', outcome: 'filtered' }],
      ]),
    );
  });

  test('waits if the filter runs out of time, holds up no other reader, and arrives once that is mended', async () => {
    const endless = 'json.all(a, json.all(b, json.all(c, json.all(d, a + b + c + d >= 0))))';
    const { owner, reader, channel, publish, choose, backlog } = await topicWith(system, {
      filter: { condition: endless },
    });
    const other = await system.member('other');
    await owner.subscriptions.set(channel, other.member);
    await other.subscriptions.set(channel, other.member, { filter: { condition: 'size(json) > 0' } });
    const [received, notices] = [await collect(reader, channel), await collect(reader, reader.mailbox)];
    const texts = ['[1]', `[${numerals(2000)}]`, '[2]'];
    const [, { id }] = await publish(texts);
    await expectArrival(await collect(other, channel), texts);

    await eventually(
      () => expect(noticesOfType(notices, failed)).toMatchObject([{ id, outcome: 'waiting' }]),
      40_000,
    );
    await eventually(async () =>
      expect(await backlog()).toMatchObject({
        messages: 2,
        blocking: { id, error: expect.stringContaining('The filter failed') },
      }),
    );
    await choose(null);
    await expectArrival(received, texts);
    expect(received[1].attempt).toBe(1);
  }, 90_000);
});
