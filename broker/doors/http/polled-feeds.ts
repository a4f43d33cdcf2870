import { requireOrdinary } from '../../../admin-service/registry/rights.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { loadPage } from '../../../platform/paging.js';
import { PageOf, Paging } from '../../../sdk/protocol/api/common.js';
import { PolledFeed, PolledFeedSettings } from '../../../sdk/protocol/api/feeds.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import {
  describeFeed,
  feedColumns,
  type FeedRow,
  findFeed,
  removeFeed,
  saveFeed,
} from '../atom/polled-feeds.js';
import type { DoorServices } from '../services.js';

const common = { path: '/v1/channels/{channel}/polled-feed', access: 'member' } as const;

export function polledFeedRoutes(services: DoorServices): Route[] {
  const { database, intake, view } = services;

  async function requireFeed(caller: Caller, channel: string): Promise<FeedRow> {
    const feed = await findFeed(database, { memberId: caller.id, channelId: view.channelNamed(channel).id });
    if (!feed) throw new QuaysideError('not_found', `${caller.name} has no feed polled for ${channel}`);
    return feed;
  }

  return [
    route(
      {
        ...common,
        method: 'put',
        operationId: 'setPolledFeed',
        summary:
          "Have one's Atom or RSS feed polled, starting now, and its new entries sent to a channel (writer)",
        body: PolledFeedSettings,
        responses: { 200: PolledFeed, 201: PolledFeed },
      },
      async ({ caller, params, body }) => {
        const channel = view.channelNamed(params.channel);
        requireOrdinary(channel);
        intake.checkRight(view.member(caller.id), channel);
        const feed = await saveFeed(services, { memberId: caller.id, channelId: channel.id }, body);
        return { status: feed.revision === 1 ? 201 : 200, body: describeFeed(services, feed) };
      },
    ),
    route(
      {
        ...common,
        method: 'get',
        operationId: 'getPolledFeed',
        summary: "Show one's polled feed, and how its polls go",
        responses: { 200: PolledFeed },
      },
      async ({ caller, params }) => {
        return { status: 200, body: describeFeed(services, await requireFeed(caller, params.channel)) };
      },
    ),
    route(
      {
        ...common,
        method: 'delete',
        operationId: 'removePolledFeed',
        summary: "Stop the polling of one's feed, and forget which entries it has had",
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        await removeFeed(database, (await requireFeed(caller, params.channel)).id);
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/polled-feeds',
        operationId: 'listPolledFeeds',
        summary: "List one's polled feeds",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(PolledFeed) },
      },
      async ({ caller, query }) => {
        const load = async (after: number, take: number): Promise<FeedRow[]> => {
          const feeds = await database.query<FeedRow>(
            `SELECT ${feedColumns} FROM polled_feeds WHERE member_id = $1 AND channel_id > $2
               AND EXISTS (SELECT FROM channels WHERE id = channel_id AND ended_at IS NULL)
             ORDER BY channel_id LIMIT $3`,
            [caller.id, after, take],
          );
          await view.catchUp();
          return feeds;
        };
        const present = (feed: FeedRow): PolledFeed => describeFeed(services, feed);
        return { status: 200, body: await loadPage(query, load, ({ channelId }) => channelId, present) };
      },
    ),
  ];
}
