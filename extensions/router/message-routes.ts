import { route, type Route } from '../../platform/http/route.js';
import { selectedIds } from '../../platform/http/selection.js';
import { jsonBody } from '../../platform/json-body.js';
import { loadPage } from '../../platform/paging.js';
import { Input, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import { Affected, Base64, DeadLetterSelection } from '../../sdk/protocol/api/messages.js';
import * as api from '../../sdk/protocol/api/router.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import { channelNamed, overseenChannel, oversees } from '../vertical/access.js';
import { base, routerOn } from './access.js';
import { listDeadLetters, readDeadLetters, type StoredDeadLetter } from './dead-letter-store.js';
import { discard, reroute } from './dead-letters.js';
import { searchRoutings } from './records.js';

export function messageRoutes(host: Host): Route[] {
  const { database, directory } = host;
  return [
    route(
      {
        method: 'get',
        path: `${base}/routings`,
        operationId: 'searchRoutings',
        summary:
          'Search the record of what went where, oldest first (owner or administrator; a sender, for its own)',
        access: 'member',
        query: api.RoutingQuery,
        responses: { 200: PageOf(api.Routing) },
      },
      async ({ caller, params, query }) => {
        const channel = channelNamed(host, params.channel);
        const senderId = oversees(host, caller, channel) ? undefined : caller.id;
        if (senderId !== undefined && (query.id ?? query.correlationId) === undefined)
          throw new QuaysideError(
            'forbidden',
            'Only the owner or an administrator may search without an id or correlationId',
          );
        const service = query.service && (directory.member(query.service)?.name ?? query.service);
        const body = await loadPage(
          query,
          (after, take) => searchRoutings(database, channel.id, { ...query, service, senderId }, after, take),
          ({ position }) => position,
          (row) => ({ ...row, position: undefined, at: row.at.toISOString() }),
        );
        return { status: 200, body };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/dead-letters`,
        operationId: 'listRouterDeadLetters',
        summary: 'List the messages that could not be routed, without bodies (owner or administrator)',
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.RouterDeadLetter) },
      },
      async ({ caller, params, query }) => {
        const { id: channelId, name } = overseenChannel(host, caller, params.channel);
        const body = await loadPage(
          query,
          (after, take) => listDeadLetters(database, { channelId }, after, take),
          ({ position }) => position,
          (letter) => present(name, letter),
        );
        return { status: 200, body };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/dead-letters/{id}`,
        operationId: 'getRouterDeadLetter',
        summary: 'Show a message that could not be routed, with its body (owner)',
        access: 'member',
        query: Input({ base64: Base64 }),
        responses: { 200: api.RouterDeadLetterWithBody },
      },
      async ({ caller, params, query }) => {
        const { id: channelId, name } = channelNamed(host, params.channel);
        if (directory.ownerIdOf(channelId) !== caller.id)
          throw new QuaysideError('forbidden', "Only the owner may see a dead letter's body");
        const [letter] =
          (await readDeadLetters(database, { channelId, ids: [params.id] }).next()).value ?? [];
        if (!letter)
          throw new QuaysideError('not_found', `There is no dead letter ${JSON.stringify(params.id)}`);
        return { status: 200, body: { ...present(name, letter), ...jsonBody(letter.body, query.base64) } };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/dead-letters/redrive`,
        operationId: 'redriveRouterDeadLetters',
        summary: 'Route dead letters again, by the present rules (owner or administrator)',
        access: 'member',
        body: DeadLetterSelection,
        responses: { 200: api.Rerouted },
      },
      async ({ caller, params, body }) => {
        const router = routerOn(host, overseenChannel(host, caller, params.channel));
        return { status: 200, body: await reroute(host, router, selectedIds(body)) };
      },
    ),
    route(
      {
        method: 'post',
        path: `${base}/dead-letters/discard`,
        operationId: 'discardRouterDeadLetters',
        summary:
          'End dead letters for good, with a reason that their senders are told (owner or administrator)',
        access: 'member',
        body: DeadLetterSelection,
        responses: { 200: Affected },
      },
      async ({ caller, params, body }) => {
        const { id: channelId } = overseenChannel(host, caller, params.channel);
        if (!body.reason) throw invalid('reason', 'is required');
        return {
          status: 200,
          body: { count: await discard(host, { channelId, ids: selectedIds(body) }, body.reason) },
        };
      },
    ),
  ];
}

function present(channel: string, letter: StoredDeadLetter): api.RouterDeadLetter {
  const { stamps, size, reason, routedTo, at, keepUntil } = letter;
  const times = { deadLetteredAt: at.toISOString(), keptUntil: keepUntil.toISOString() };
  return { ...describeMessage(channel, stamps), size, reason, routedTo, ...times };
}
