import { describe, expect, test } from '@jest/globals';
import { XmlDocument } from 'libxml2-wasm';
import { expectProblem, HttpClient } from '../../http/client.js';
import { unique, useSystem } from '../../support/system.js';
import { eventually } from '../../support/waiting.js';
import { atom, atomFeed, entry, parseFeed, rssFeed, topic } from './samples.js';

const system = useSystem();

async function scene(name?: string) {
  const made = await topic(system, name);
  const { http, path, reader } = made;
  async function read(url = `${system.url}${path}/feed`) {
    const answer = await http(reader).call('GET', url.slice(system.url.length));
    expect([answer.status, answer.headers['content-type']]).toEqual([
      200,
      'application/atom+xml; charset=utf-8',
    ]);
    return { ...answer, ...(await parseFeed(answer.bytes, url)) };
  }
  return { ...made, read };
}

function textsAt(xml: Buffer, path: string) {
  const document = XmlDocument.fromBuffer(xml);
  const namespaces = { a: atom, p: 'urn:example:person', q: 'urn:quayside:feed' };
  const texts = document.find(path, namespaces).map((node) => node.content);
  document.dispose();
  return texts;
}

describe("a channel's feed", () => {
  test('has every message once, newest first, on pages that later messages do not shift', async () => {
    const { name, path, publisher, read } = await scene(unique('Décès et adresses'));
    expect((await read()).items).toEqual([]);
    await Promise.all([1, 2, 3, 4, 5].map((number) => publisher.send(name, `n${number}`, { type: 'moved' })));
    const pages = [];
    for (let url = `${system.url}${path}/feed/?limit=2`; url;) {
      const { items, links, meta } = await read(url);
      expect(meta.title).toBe(name);
      expect(items[0]).toMatchObject({ author: publisher.member, title: 'moved', categories: ['moved'] });
      pages.push(items.map((item) => item.description));
      await publisher.send(name, 'later');
      url = links.next;
    }
    expect(pages).toEqual([['n5', 'n4'], ['n3', 'n2'], ['n1']]);
  });

  test('answers 304 until what it shows has changed', async () => {
    const { http, name, path, publisher, read, reader } = await scene();
    await publisher.send(name, 'first');
    const headers = {
      'if-none-match': `"other", W/${(await read()).headers.etag}`,
      'cache-control': 'no-cache',
    };
    const status = async () => (await http(reader).call('GET', `${path}/feed`, { headers })).status;
    expect(await status()).toBe(304);
    await publisher.send(name, 'second');
    expect(await status()).toBe(200);
  });

  test("shows only what the reader's filter and fields allow, and does not change for the rest", async () => {
    const { name, owner, publisher, read, reader } = await scene();
    const terms = { imposedFilter: { types: ['moved'] }, fields: ['town'] };
    await owner.subscriptions.set(name, reader.member, terms);
    const attachments = [{ name: 'secret.txt', data: 'secret' }];
    await publisher.send(name, { town: 'Åre', income: 'secret' }, { type: 'moved', attachments });
    const { bytes, headers } = await read();
    expect([textsAt(bytes, '//a:content'), bytes.includes('secret')]).toEqual([['{"town":"Åre"}'], false]);
    await Promise.all(Array.from({ length: 200 }, () => publisher.send(name, {}, { type: 'died' })));
    expect((await read()).headers.etag).toBe(headers.etag);
  });

  test('asks for a password, and is only for readers of a channel with history', async () => {
    const { http, name, owner, path, publisher, reader } = await scene();
    const challenge = await new HttpClient(system.url).call('GET', `${path}/feed`);
    expect([challenge.status, challenge.headers['www-authenticate']]).toEqual([
      401,
      expect.stringMatching(/^Basic realm=/),
    ]);
    for (const member of [publisher, system.admin])
      expectProblem(await http(member).call('GET', `${path}/feed`), 403, 'may not read');
    await owner.extensions.disable(name, 'history');
    expectProblem(await http(reader).call('GET', `${path}/feed`), 404, 'keeps no history');
  });

  test("does not let another site's page send with the password that a browser remembers", async () => {
    const { http, path, publisher } = await scene();
    const post = (site: string) =>
      http(publisher).call('POST', `${path}/messages`, { headers: { 'sec-fetch-site': site } });
    expectProblem(await post('cross-site'), 403, 'another site');
    expect((await post('same-origin')).status).toBe(201);
  });

  test('keeps any body and header as text, or else as base64', async () => {
    const { name, publisher, read } = await scene();
    const text = '<script>alert("&amp;")</script> ]]> \r\n\t😀';
    await publisher.send(name, text, {
      contentType: 'text/html',
      type: '<b>\x01',
      headers: { '"\n': '<\x1b' },
    });
    const others = [Buffer.from('bell\x07'), Buffer.from([0xff, 0]), Buffer.from('\uffff')];
    for (const body of others) await publisher.send(name, body);
    const { bytes, items } = await read();
    expect(items).toHaveLength(4);
    expect(textsAt(bytes, '//a:content[@type="text"]')).toEqual([text]);
    expect(textsAt(bytes, '//a:content[@type!="text"]').reverse()).toEqual(
      others.map((body) => body.toString('base64')),
    );
    expect(textsAt(bytes, '//a:category/@term | //q:header/@name | //q:header')).toEqual([
      '<b>\ufffd',
      '<\ufffd',
      '"\n',
    ]);
  });

  test('links attachments as enclosures, rightly under any name and path of a proxy', async () => {
    const { http, name, path, publisher, read, reader } = await scene();
    const attachments = [{ name: 'deed.pdf', contentType: 'application/pdf', data: 'deed' }];
    const { id } = await publisher.send(name, 'with a deed', { attachments });
    const { bytes, items } = await read();
    const download = `/v1/messages/${id}/attachments/0`;
    expect(items[0].enclosures).toEqual([
      { url: system.url + download, type: 'application/pdf', length: '4' },
    ]);
    expect(`${(await http(reader).call('GET', download)).bytes}`).toBe('deed');
    expect((await new HttpClient(system.url).call('GET', download)).headers['www-authenticate']).toMatch(
      /^Basic/,
    );

    const headers = { host: 'elsewhere.example', 'x-forwarded-host': 'elsewhere.example' };
    expect((await http(reader).call('GET', `${path}/feed`, { headers })).bytes).toEqual(bytes);
    const proxied = await parseFeed(bytes, `https://agency.example/gateway${path}/feed`);
    expect(proxied.items[0].enclosures[0].url).toBe(`https://agency.example/gateway${download}`);
  });

  test("knows an entry however its media type's parameter is written, or without it", async () => {
    const { name, publisher, read } = await scene();
    for (const parameters of ['; charset=utf-8; Type="Entry"', ''])
      await publisher.send(name, entry(1), { contentType: `application/atom+xml${parameters}` });
    await publisher.send(name, atomFeed(), { contentType: 'application/atom+xml;type=feed' });
    expect(textsAt((await read()).bytes, '//a:entry/a:title')).toEqual(['Message 3', 'Entry 1', 'Entry 1']);
  });

  test('shows the title, summary and web link of an entry that was posted', async () => {
    const { name, publisher, read } = await scene();
    await publisher.feeds.post(
      name,
      entry(1, 1, '<link href="https://example.org/1"/><summary>Moved</summary>'),
    );
    await publisher.feeds.post(name, rssFeed('<title>Item</title><link>javascript:alert(1)</link>'));
    await publisher.send(name, 'not XML', { contentType: 'application/atom+xml;type=entry' });
    const { bytes } = await read();
    expect(textsAt(bytes, '//a:entry/a:title')).toEqual(['Message 3', 'Item', 'Entry 1']);
    expect(textsAt(bytes, '//a:entry/a:link/@href | //a:summary')).toEqual([
      'feed?before=4&limit=1',
      'feed?before=3&limit=1',
      'https://example.org/1',
      'Moved',
    ]);
  });
});

describe('a subscriber that reads the feed', () => {
  async function feedReader() {
    const made = await scene();
    const { http, name, path, publisher, reader } = made;
    const receive = async () =>
      (await http(reader).call('POST', `${path}/receive`, { json: { waitSeconds: 5 } })).json.messages;
    return {
      ...made,
      receive,
      send: (text: string) => publisher.send(name, text),
      backlog: async () => (await reader.subscriptions.status(name, reader.member)).backlog,
      outlive: () =>
        system.query(`UPDATE journal SET recorded_at = now() - interval '31 days'
          WHERE channel_id = (SELECT id FROM channels WHERE name = '${name}')`),
    };
  }

  test('is behind only by what the feed has yet to offer, and can still receive the rest', async () => {
    const { backlog, read, receive, send } = await feedReader();
    await send('offered');
    await read();
    const { id } = await send('new');
    expect(await backlog()).toMatchObject({ messages: 1, blocking: { id } });
    expect(await receive()).toMatchObject([{ body: 'offered', redelivered: false }, { body: 'new' }]);
    await read();
    expect(await backlog()).toMatchObject({ messages: 2 });
  });

  test('is rid of what it was offered once that has left the history', async () => {
    const { backlog, outlive, publisher, read, receive, send } = await feedReader();
    const { id } = await send('offered');
    await read();
    await outlive();
    expect(await backlog()).toMatchObject({ messages: 0, stalled: false });
    await send('new');
    await read();
    await eventually(async () =>
      expect((await publisher.track(id)).recipients).toMatchObject([{ status: 'filtered' }]),
    );
    expect(await receive()).toMatchObject([{ body: 'new' }]);
  });

  test('keeps what left the history before it was offered', async () => {
    const { backlog, outlive, read, receive, send } = await feedReader();
    await send('missed');
    await outlive();
    await read();
    await read();
    expect(await backlog()).toMatchObject({ messages: 1, stalled: true });
    expect(await receive()).toMatchObject([{ body: 'missed' }]);
  });
});

describe('posting', () => {
  test("a feed gives an entry its rights, and an item's permanent guid is its link", async () => {
    const { name, published, publisher, read } = await scene();
    await publisher.feeds.post(
      name,
      atomFeed('<rights>Crown</rights>', entry(2, 2, '<rights>Own</rights>'), entry(1)),
    );
    const rights = (await published()).map(({ body }) => textsAt(body, '/a:entry/a:rights'));
    expect(rights).toEqual([['Crown'], ['Own']]);
    await publisher.feeds.post(
      name,
      rssFeed('<guid>https://example.org/4</guid>', '<guid isPermaLink="false">https://example.org/3</guid>'),
    );
    expect(textsAt((await read()).bytes, '//a:entry[position() < 3]/a:link/@href')).toEqual([
      'https://example.org/4',
      'feed?before=4&limit=1',
    ]);
  });

  test('an entry publishes its bytes once, and again when it is updated', async () => {
    const { http, path, published, publisher } = await scene();
    const post = async (body: string) =>
      (await http(publisher).call('POST', `${path}/feed`, { body })).json.sequence;
    const first = `<?xml version="1.0"?>\r\n${entry(1, 1, '<category term="person.moved"/>')}`;
    expect([await post(first), await post(first), await post(entry(1, 2))]).toEqual([1, 1, 2]);
    const [message, update] = await published();
    expect(message).toMatchObject({
      sender: publisher.member,
      type: 'person.moved',
      body: Buffer.from(first),
    });
    expect([message, update].map(({ headers }) => headers['entry-id'])).toEqual(
      Array(2).fill('urn:example:1'),
    );
  });

  test('a feed publishes its entries oldest first, each with what it inherited', async () => {
    const { name, published, publisher } = await scene();
    const feed = `<?xml version="1.0" encoding="ISO-8859-1"?>
      <a:feed xmlns:a="${atom}" xmlns:p="urn:example:person" xml:base="https://example.org/news/" xml:lang="sv">
        <a:author><a:name>Register $&amp;</a:name></a:author>
        <a:entry xml:base="2030/"><a:id>b</a:id><a:updated>2030-01-01T09:30:00Z</a:updated><p:town>Åre</p:town></a:entry>
        <a:entry><a:id>c</a:id><a:updated>2030-01-02T00:00:00Z</a:updated></a:entry>
        <a:entry><a:id>a</a:id><a:updated>2030-01-01T10:00:00+01:00</a:updated></a:entry>
      </a:feed>`;
    expect(await publisher.feeds.post(name, Buffer.from(feed, 'latin1'))).toHaveLength(3);
    const messages = await published();
    expect(messages.map(({ headers }) => headers['entry-id'])).toEqual(['a', 'b', 'c']);
    expect(textsAt(messages[1].body, '/a:entry/@xml:* | /a:entry/p:town | /a:entry/a:author/a:name')).toEqual(
      ['https://example.org/news/2030/', 'sv', 'Åre', 'Register $&'],
    );
  });

  test('what is not a feed is refused with the cause', async () => {
    const { http, name, path, published, publisher, reader } = await scene();
    const post = (body: string) => http(publisher).call('POST', `${path}/feed`, { body });
    expectProblem(await post('<feed><entry/></feed>'), 400, 'its root is <feed> in the namespace ""');
    expectProblem(await post(atomFeed('\n<entry>')), 400, /Not well-formed.*line 2/);
    expectProblem(await post(`<!DOCTYPE feed [<!ENTITY a "b">]>${atomFeed()}`), 400, 'DOCTYPE');
    expectProblem(await post(atomFeed('<entry/>'.repeat(10_001))), 413, '10000 entries');
    const inflating = atomFeed(
      `<author><name>${'x'.repeat(1_000_000)}</name></author>`,
      '<entry><id/></entry>'.repeat(99),
    );
    expectProblem(await post(inflating), 413, 'together');
    await expect(reader.feeds.post(name, entry(1))).rejects.toMatchObject({ code: 'forbidden' });
    expect(await published()).toEqual([]);
  });
});
