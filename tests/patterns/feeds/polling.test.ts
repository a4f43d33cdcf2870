import { describe, expect, test } from '@jest/globals';
import { basic } from '../../http/client.js';
import { issue } from '../../identity/authority.js';
import { answer } from '../../support/endpoint.js';
import { password, useSystem } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { scene, startServer } from './polled-scene.js';
import { atomFeed, entry, nextNotice, rssFeed, topic } from './samples.js';

describe('a polled feed', () => {
  const system = useSystem();

  test("has each entry published once, oldest first, in its publisher's name", async () => {
    const first = atomFeed(entry(2, 2), entry(1, 1));
    const { ids, published, publisher, site, start } = await scene(system, first, { intervalSeconds: 1 });
    await start();
    site.document = atomFeed(entry(1, 4), entry(3, 3), entry(3, 3), entry(2, 2));
    await eventually(async () => expect(await ids()).toEqual(['1', '2', '3', '1']));
    expect((await published())[0]).toMatchObject({ sender: publisher.member, type: 'feed.entry' });
  });

  test('repeats nothing when the idempotency keys have run out, or when it was empty for a while', async () => {
    const { ids, poll, start } = await scene(system, atomFeed(entry(1)));
    await start();
    await system.query('DELETE FROM idempotency_keys');
    await poll(atomFeed());
    expect(await poll(atomFeed(entry(2, 2), entry(1)))).toMatchObject({ published: 2, failures: 0 });
    expect(await ids()).toEqual(['1', '2']);
  });

  test('forgets an entry only after it has long been gone', async () => {
    const { ids, poll, start } = await scene(system, atomFeed(entry('stays'), entry('goes')));
    await start();
    await poll(atomFeed(entry('stays')));
    await system.query(
      "UPDATE polled_entries SET gone_at = gone_at - interval '91 days'; DELETE FROM idempotency_keys",
    );
    await poll();
    await poll(atomFeed(entry('stays'), entry('goes')));
    expect(await ids()).toEqual(['goes', 'stays', 'goes']);
  });

  test('can skip what it has at first, and ignore updates', async () => {
    const settings = { skipExisting: true, ignoreUpdates: true };
    const { ids, poll, start } = await scene(system, atomFeed(entry(1)), settings);
    await start();
    await poll(atomFeed(entry(1, 3), entry(2, 2)));
    expect(await ids()).toEqual(['2']);
  });

  test('may be RSS 2.0, where an item without a guid is known by its content, or RSS 1.0', async () => {
    const item = (title: string) => `<title>${title}</title><link>https://example.org/</link>`;
    const { poll, published, server, start } = await scene(system, rssFeed(item('b'), item('a')));
    await start();
    await poll(rssFeed(`<guid>7</guid>${item('c')}<category>death</category>`, item('b'), item('a')));
    const rdf = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/">
      <channel/><item rdf:about="urn:example:d">${item('d')}</item></rdf:RDF>`;
    await poll(rdf, { url: `${server.url}?key=secret` });
    const messages = await published();
    expect(messages.map((message) => /<title>(.)/.exec(message.text())![1])).toEqual(['a', 'b', 'c', 'd']);
    expect(messages[2]).toMatchObject({ type: 'death', headers: { 'entry-id': '7' } });
    expect(messages[3].text()).toContain('xmlns="http://purl.org/rss/1.0/"');
    expect(messages[3].text()).toContain(`xml:base="${server.url}"`);
  });

  test('is followed to older pages when more has come than its first one holds', async () => {
    const source = await topic(system);
    const send = (...texts: string[]) =>
      Promise.all(texts.map((text) => source.publisher.send(source.name, text)));
    await send('before', 'a', 'b');
    const settings = {
      url: `${system.url}${source.path}/feed?limit=2`,
      basic: { username: source.reader.member, password },
    };
    const { poll, published, start } = await scene(system, '', settings);
    await start();
    await send('c', 'd', 'e', 'f', 'g');
    await poll();
    const contents = (await published()).map((message) => /type="text">(\w+)/.exec(message.text())![1]);
    expect(contents.join('')).toBe('abcdefg');
  });

  test.each([
    ['behind an update that it ignores', 'next', [entry(1, 4)]],
    ['by a relation that is written as an IRI', 'http://www.iana.org/assignments/relation/next', []],
  ])('is followed to an older page %s', async (_how, rel, updates) => {
    const { ids, poll, server, site, start } = await scene(system, atomFeed(entry(1)), {
      ignoreUpdates: true,
    });
    await start();
    server.handle = (call) =>
      answer(call, 200, {}, call.request.url!.endsWith('older') ? atomFeed(entry(2, 2)) : site.document);
    await poll(atomFeed(`<link rel="${rel}" href="?older"/>`, ...updates, entry(3, 3)));
    expect(await ids()).toEqual(['1', '2', '3']);
  });

  test('goes on without an archive that is refused, and tells its publisher', async () => {
    const { ids, poll, publisher, server, site, start } = await scene(system, atomFeed(entry(1)));
    await start();
    server.handle = (call) =>
      answer(call, call.request.url!.endsWith('older') ? 403 : 200, {}, site.document);
    await poll(atomFeed('<link rel="prev-archive" href="?older"/>', entry(3, 3)));
    expect(await ids()).toEqual(['1', '3']);
    expect(await nextNotice(publisher, 'quayside.feed.gap')).toMatchObject({
      reason: expect.stringContaining('An older page is withheld'),
    });
  });

  test('is fetched over TLS, with its credentials, only from a server that can be trusted', async () => {
    const { ids, poll, start } = await scene(system, '', { bearerToken: 'sesame' });
    const authority = issue();
    const serve = (names?: string) =>
      startServer((call) => answer(call, 200, {}, atomFeed(entry(1))), issue({ by: authority, names }));
    const [server, misnamed] = [await serve(), await serve('DNS:register.example')];
    await start();
    const at = ({ url }: { url: string }, caCertificate: string | null) =>
      poll('', { url, caCertificate, bearerToken: 'sesame' });
    expect((await at(server, null)).error).toMatch(/certificate/);
    expect((await at(server, issue().cert)).error).toMatch(/certificate/);
    expect((await at(misnamed, authority.cert)).error).toMatch(/does not match/);
    expect([...server.calls, ...misnamed.calls]).toEqual([]);

    expect(await at(server, authority.cert)).toMatchObject({ error: null, hasCaCertificate: true });
    expect([await ids(), server.calls[0].headers.authorization]).toEqual([['1'], 'Bearer sesame']);
    expect((await at(server, null)).error).toMatch(/certificate/);
  });

  test('is asked conditionally, with credentials that are sealed and stay with their server', async () => {
    const credentials = { username: 'gateway', password: 'sesame' };
    const { poll, server, start } = await scene(system, '', { intervalSeconds: 1, basic: credentials });
    const validators = { etag: '"1"', 'last-modified': 'Tue, 01 Jan 2019 00:00:00 GMT' };
    server.handle = (call) => answer(call, call.headers['if-none-match'] ? 304 : 200, validators, atomFeed());
    await start();
    const authorization = basic('gateway', 'sesame');
    expect((await server.call(3)).headers).toMatchObject({
      authorization,
      'if-none-match': '"1"',
      'if-modified-since': validators['last-modified'],
    });
    const stored = JSON.stringify(await system.query('SELECT * FROM polled_feeds'));
    expect([stored.includes('sesame'), stored.includes(authorization.slice(6))]).toEqual([false, false]);

    const other = await startServer();
    expect(await poll('', { url: other.url, intervalSeconds: 3600 })).toMatchObject({
      hasCredentials: false,
    });
    expect(other.calls[0].headers.authorization).toBeUndefined();
  });
});
