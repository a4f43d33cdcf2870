import { hash } from 'node:crypto';
import { atomType } from '../../../extensions/feeds/jobs.js';
import { route, type Route } from '../../../platform/http/route.js';
import { FeedQuery } from '../../../sdk/protocol/api/feeds.js';
import { rangeOf } from '../../history/reading.js';
import { writeFeed } from '../atom/document.js';
import { unwrapEntries } from '../atom/entries.js';
import { noteOffer } from '../atom/offers.js';
import { loadFeedPage } from '../atom/page.js';
import type { DoorServices } from '../services.js';
import { openHistory } from './history.js';
import { messageInput } from './message-input.js';
import { sendResponses, submitRequest } from './submitting.js';

const common = { path: '/v1/channels/{channel}/feed', access: 'member', challenge: 'Basic' } as const;

export function feedRoutes(services: DoorServices): Route[] {
  return [
    route(
      {
        ...common,
        method: 'get',
        operationId: 'getFeed',
        summary: "Read a channel's history as an Atom feed, newest first (reader)",
        query: FeedQuery,
        responses: { 200: 'bytes', 304: 'nothing' },
      },
      async ({ caller, params, query, request, response }) => {
        const { access } = await openHistory(services, caller, params.channel);
        const history = await rangeOf(services.database, access, {});
        const feed = writeFeed(
          await loadFeedPage(services, access, history, query, request.path.endsWith('/')),
        );
        if (query.before === undefined) await noteOffer(services, access.readerId, history);
        // Of the page itself, so that it tells nothing about what the reader may not see.
        const tag = `"${hash('sha256', feed, 'base64url')}"`;
        response.set({ etag: tag, 'cache-control': 'private, no-cache', vary: 'authorization' });
        // Not `request.fresh`, which is false for the no-cache that fetch adds to every conditional request.
        const known = request.headers['if-none-match'];
        if (known === '*' || known?.includes(tag)) return { status: 304 };
        response.setHeader('content-type', `${atomType}; charset=utf-8`).end(feed);
        return { status: 200 };
      },
    ),
    route(
      {
        ...common,
        method: 'post',
        operationId: 'postEntries',
        summary: 'Send an Atom entry to a channel, or each entry of an Atom or RSS feed',
        raw: messageInput,
        responses: sendResponses,
      },
      ({ caller, params: { channel }, request, signal }) =>
        submitRequest(services, {
          caller,
          channel,
          request,
          signal,
          unwrap: (message) => unwrapEntries(services.workshop, message),
        }),
    ),
  ];
}
