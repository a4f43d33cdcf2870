import { Readable } from 'node:stream';
import FeedParser from 'feedparser';
import type { Gateway } from '../../../sdk/index.js';
import { basic, HttpClient } from '../../http/client.js';
import { password, type System, unique } from '../../support/system.js';
import { all } from '../../support/waiting.js';

export const atom = 'http://www.w3.org/2005/Atom';

export function entry(id: string | number, day = 1, more = '') {
  const updated = new Date(Date.UTC(2030, 0, day)).toISOString();
  return `<entry xmlns="${atom}"><id>urn:example:${id}</id><title>Entry ${id}</title><updated>${updated}</updated>${more}</entry>`;
}

export function atomFeed(...children: string[]) {
  return `<feed xmlns="${atom}"><id>urn:example:feed</id><title>Register</title>${children.join('\n')}</feed>`;
}

export function rssFeed(...items: string[]) {
  return `<rss version="2.0"><channel><title>Register</title>${items.map((item) => `<item>${item}</item>`).join('')}</channel></rss>`;
}

const regulars = new WeakMap<System, Promise<[Gateway, Gateway]>>();

/** A channel with history, a publisher that may write to it, and a reader. */
export async function topic(system: System, name = unique('topic')) {
  const pair = regulars.get(system) ?? Promise.all([system.member('owner'), system.member('reader')]);
  regulars.set(system, pair);
  const [[owner, reader], publisher] = await Promise.all([pair, system.member('publisher')]);
  await owner.channels.create({ name, moderation: 'none' });
  await owner.subscriptions.set(name, publisher.member, { right: 'write' });
  await owner.subscriptions.set(name, reader.member);
  await owner.extensions.enable(name, 'history', {});
  const http = (member: Gateway) => new HttpClient(system.url, basic(member.member, password));
  const path = `/v1/channels/${encodeURIComponent(name)}`;
  return { name, path, owner, publisher, reader, http, published: () => all(reader.history.list(name)) };
}

export async function nextNotice(member: Gateway, type: string) {
  for await (const notice of member.messages(member.mailbox)) {
    if (notice.type === type) return notice.json();
  }
}

/** Reads a feed strictly: any complaint of the parser rejects. */
export async function parseFeed(bytes: Buffer, feedurl: string) {
  const parser = new FeedParser({ feedurl, strict: true, resume_saxerror: false });
  const items: FeedParser.Item[] = await all(Readable.from(bytes).pipe(parser) as never);
  const { meta } = parser as unknown as { meta: FeedParser.Meta };
  const links = [meta['atom:link']]
    .flat()
    .map((link) => [link['@'].rel, new URL(link['@'].href, feedurl).href]);
  return { meta, items, links: Object.fromEntries(links) };
}
