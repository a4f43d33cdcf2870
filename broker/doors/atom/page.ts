import { headlineJob } from '../../../extensions/feeds/jobs.js';
import type { Performer } from '../../../extensions/task.js';
import type { FeedQuery } from '../../../sdk/protocol/api/feeds.js';
import { describeMessage } from '../../../sdk/protocol/envelope.js';
import type { Range } from '../../../sdk/protocol/ranges.js';
import type { Core } from '../../core.js';
import type { HistoryAccess } from '../../delivery/entitlement.js';
import { readPage } from '../../history/reading.js';
import type { FeedPage, PageEntry } from './document.js';

/** Its links are relative, and so are right under whatever name and path a proxy gives the gateway. */
export async function loadFeedPage(
  core: Core,
  access: HistoryAccess,
  [first, last]: Range,
  query: FeedQuery,
  hasTrailingSlash: boolean,
): Promise<FeedPage> {
  const { before = Infinity, limit = 50 } = query;
  const channel = core.view.channel(access.channelId);
  const range: Range = [first, Math.min(last, before - 1)];
  const { messages, through } = await readPage(core, access, range, limit, 'newest first');
  const entries = messages.map(({ batch, index, body, publishedAt }): PageEntry => {
    const message = describeMessage(channel.name, batch, index);
    return { message, sequence: batch.sequence + index, publishedAt, body };
  });
  await addHeadlines(core.workshop, entries);

  const folder = hasTrailingSlash ? '../' : '';
  const link = (position: number | undefined): string => {
    const given = Object.entries({ before: position, limit: query.limit }).filter(([, value]) => value);
    return [`${folder}feed`, given.map((pair) => pair.join('=')).join('&')].filter(Boolean).join('?');
  };
  return {
    id: `urn:quayside:feed:${core.view.state.installation}:${channel.id}`,
    title: channel.name,
    subtitle: channel.description,
    createdAt: channel.createdAt,
    links: {
      self: link(query.before),
      first: link(undefined),
      next: through > first ? link(through) : undefined,
    },
    feed: `${folder}feed`,
    root: `${folder}../../../`,
    entries,
  };
}

/** A body that only claims to be an entry gets none. */
async function addHeadlines(workshop: Performer, entries: PageEntry[]): Promise<void> {
  const posted = entries.filter(({ message }) => mayBeEntry(message.contentType));
  const documents = posted.map(({ body, message: { contentType } }) => ({ body, contentType }));
  const results = await workshop.run(headlineJob, documents);
  posted.forEach((entry, index) => {
    const result = results[index];
    if (result && 'finding' in result) entry.headline = result.finding;
  });
}

/** The parameter `type` is optional, and in any case of letters (RFC 5023). */
function mayBeEntry(contentType: string): boolean {
  return (
    /^application\/(atom|rss)\+xml\s*(;|$)/i.test(contentType) && !/;\s*type="?feed\b/i.test(contentType)
  );
}
