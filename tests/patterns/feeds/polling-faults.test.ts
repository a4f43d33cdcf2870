import { describe, expect, test } from '@jest/globals';
import { expectProblem } from '../../http/client.js';
import { answer, type Call } from '../../support/endpoint.js';
import { useSystem } from '../../support/system.js';
import { all, eventually } from '../../support/waiting.js';
import { scene } from './polled-scene.js';
import { atomFeed, entry, nextNotice } from './samples.js';

describe('a polled feed', () => {
  const system = useSystem();

  test('shows why it fails, waits as it is asked to, and has its publisher told', async () => {
    const { name, poll, publisher, server, start } = await scene(system, '<html/>');
    expect((await start()).error).toMatch(/^The feed must be Atom.*<html>/);
    expect((await poll(' '.repeat(5_000_000))).error).toContain('larger than');
    server.handle = (call) => answer(call, 429, { 'retry-after': '600' });
    const { polledAt, nextPollAt } = await poll('', { intervalSeconds: 1 });
    expect(Date.parse(nextPollAt) - Date.parse(polledAt!)).toBe(600_000);
    expect(await nextNotice(publisher, 'quayside.feed.failing')).toEqual({
      channel: name,
      failures: 3,
      error: "The feed's server answered 429",
    });
    server.handle = (call) => answer(call, 301, { location: '/moved' });
    const moved = await poll();
    expect(moved.error).toContain('/moved');
    expect(Date.parse(moved.nextPollAt) - Date.parse(moved.polledAt!)).toBeGreaterThanOrEqual(6000);
    server.handle = (call) => answer(call, 200, {}, atomFeed(entry(1)));
    expect(await poll('', { intervalSeconds: 3600 })).toMatchObject({
      failures: 0,
      error: null,
      published: 1,
    });
  });

  test('goes on past an entry that is rejected, and has its publisher told', async () => {
    const document = atomFeed(entry(2, 2), entry(1, 1, '<category term="gossip"/>'));
    const { ids, name, owner, publisher, start } = await scene(system, document);
    const rules = [{ name: 'no gossip', when: 'message.type == "gossip"', action: 'reject' }];
    await owner.extensions.enable(name, 'policy', { rules });
    expect(await start()).toMatchObject({ published: 1, rejected: 1, failures: 0 });
    expect(await ids()).toEqual(['2']);
    expect(await nextNotice(publisher, 'quayside.feed.rejected')).toMatchObject({
      entries: ['urn:example:1'],
    });
  });

  test('waits while its publisher may not write, and ends with the channel', async () => {
    const { ids, name, owner, publisher, site, start } = await scene(system, atomFeed(), {
      intervalSeconds: 1,
    });
    await start();
    await owner.subscriptions.remove(name, publisher.member);
    site.document = atomFeed(entry(1));
    await eventually(async () => expect((await publisher.feeds.get(name)).error).toContain('may not write'));
    expect(await ids()).toEqual([]);
    await owner.subscriptions.set(name, publisher.member, { right: 'write' });
    await eventually(async () => expect(await ids()).toEqual(['1']));
    expect(await all(publisher.feeds.list())).toMatchObject([{ channel: name }]);
    await owner.channels.destroy(name, { force: true });
    const left =
      'SELECT FROM polled_feeds JOIN channels ON channels.id = channel_id WHERE ended_at IS NOT NULL';
    await eventually(async () => expect(await system.query(left)).toEqual([]));
  });

  test('delays no other while it hangs, and publishes nothing once it is removed', async () => {
    const [slow, other] = [await scene(system, ''), await scene(system, atomFeed(entry(1)))];
    slow.server.handle = () => undefined;
    await slow.publisher.feeds.poll(slow.name, { url: slow.server.url });
    const hanging = await slow.server.call(1);
    expect(await other.start()).toMatchObject({ published: 1 });
    await slow.publisher.feeds.stopPolling(slow.name);
    answer(hanging, 200, {}, atomFeed(entry(1)));
    await other.poll();
    expect(await slow.ids()).toEqual([]);
  });

  test('is refused without the right to write, or with settings that cannot work', async () => {
    const { http, path, publisher, reader, server } = await scene(system, '');
    const put = (json: object, member = publisher) =>
      http(member).call('PUT', `${path}/polled-feed`, { json });
    const { url } = server;
    expectProblem(await put({ url }, reader), 403, 'may not write');
    expectProblem(await put({}), 400, 'url');
    expectProblem(await put({ url: url.replace('//', '//name:secret@') }), 400, 'password');
    expectProblem(await put({ url, bearerToken: 'a\r\nb' }), 400, 'bearerToken');
    expectProblem(await put({ url, caCertificate: 'none' }), 400, 'PEM');
    expectProblem(await http(publisher).call('GET', `${path}/polled-feed`), 404, 'no feed');
  });
});

describe('with several gateways', () => {
  const system = useSystem();

  test('a poll that is broken off is finished by another, and nothing is doubled', async () => {
    const numbers = Array.from({ length: 30 }, (_, index) => index + 1);
    const document = atomFeed(...numbers.map((number) => entry(number, number)).reverse());
    const { name, publisher, reader, server } = await scene(system, document);
    // The quota draws the poll out, so that the gateway stops in the middle of it.
    await system.admin.members.setQuotas(publisher.member, { messagesPerSecond: 10 });
    await publisher.feeds.poll(name, { url: server.url, intervalSeconds: 1 });
    await eventually(async () => expect((await publisher.feeds.get(name)).published).toBeGreaterThan(0));
    await system.gateways[0].stop();
    // As if it had been killed after publishing, and before taking note of that.
    await system.query('DELETE FROM polled_entries');

    const [{ url }] = await Promise.all([system.addGateway(), system.addGateway()]);
    const waiting = new Set<Call>();
    let mostAtOnce = 0;
    // Slow enough for the other gateway to find the feed due meanwhile.
    server.handle = (call) => {
      mostAtOnce = Math.max(mostAtOnce, waiting.add(call).size);
      setTimeout(() => waiting.delete(call) && answer(call, 200, {}, document), 700);
    };
    await server.call(server.calls.length + 2);
    const messages = await all((await system.connect(reader.member, url)).history.list(name));
    expect(messages.map(({ headers }) => headers['entry-id'])).toEqual(
      numbers.map((number) => `urn:example:${number}`),
    );
    expect(mostAtOnce).toBe(1);
  });
});
