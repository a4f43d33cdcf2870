import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { Identifier, Input, PageOf, paging } from '../../sdk/protocol/api/common.js';
import { Timeline, TrackedMessage } from '../../sdk/protocol/api/tracking.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { coalesce, ignore, within } from '../../sdk/protocol/waiting.js';
import type { Host } from '../built-in.js';
import { indexAll } from './indexing.js';
import type { Traced } from './journal-port.js';
import { correlationKey, findMessages, type Hit } from './keys.js';
import { describeAll, standpointOf, timelineOf } from './timeline.js';

export async function requireMessage({ journal }: Host, id: string): Promise<Traced> {
  const message = await journal.find(id);
  if (!message)
    throw new QuaysideError('not_found', `There is no verdict on a message ${JSON.stringify(id)}`);
  return message;
}

/** Passes over what the caller may not know of, since even a page's `next` would tell that there is such a message. */
async function findKnown(
  host: Host,
  caller: Caller,
  findAfter: (position: number) => Promise<Hit[]>,
  { after, take }: { after: number; take: number },
): Promise<{ position: number; message: Traced }[]> {
  const known = new Map<string, { position: number; message: Traced }>();
  for (let hits = await findAfter(after); hits.length > 0; hits = await findAfter(after)) {
    for (const { id, position } of hits) {
      after = position;
      const message = await host.journal.find(id);
      if (message && !known.has(id) && (await standpointOf(host, caller, message)))
        known.set(id, { position, message });
      if (known.size === take) return [...known.values()];
    }
  }
  return [...known.values()];
}

export function timelineRoutes(host: Host): Route[] {
  const index = coalesce(() => indexAll(host));
  // Behind a long backlog, an answer that lacks the latest is better than none.
  const catchUp = (): Promise<void> => within(5000, index(), ignore);
  return [
    route(
      {
        method: 'get',
        path: '/v1/messages/{id}/timeline',
        operationId: 'getTimeline',
        summary:
          'Show what happened to a message, its original and their copies, as far as the caller may know',
        access: 'member',
        responses: { 200: Timeline },
      },
      async ({ caller, params }) => {
        const message = await requireMessage(host, params.id);
        if (!(await standpointOf(host, caller, message))) {
          const detail = 'Only the sender, a recipient, the owner or an administrator may do this';
          throw new QuaysideError('forbidden', detail);
        }
        await catchUp();
        return { status: 200, body: await timelineOf(host, caller, message) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/tracking/messages',
        operationId: 'searchMessages',
        summary: 'Find tracked messages by correlation id, of those that the caller may know of',
        access: 'member',
        query: Input({ ...paging, correlationId: Identifier }),
        responses: { 200: PageOf(TrackedMessage) },
      },
      async ({ caller, query }) => {
        await catchUp();
        const among = caller.isAdministrator
          ? undefined
          : { senderId: caller.id, channelIds: await host.journal.channelsOpenTo(host.database, caller.id) };
        const key = correlationKey(query.correlationId);
        const { items, next } = await loadPage(
          query,
          (after, take) =>
            findKnown(host, caller, (from) => findMessages(host, key, { after: from, take }, among), {
              after,
              take,
            }),
          ({ position }) => position,
          ({ message }) => message,
        );
        return { status: 200, body: { items: await describeAll(host, caller, items), next } };
      },
    ),
  ];
}
