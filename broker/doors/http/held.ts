import type { Channel } from '../../../admin-service/registry/entities.js';
import { notFound } from '../../../admin-service/registry/names.js';
import { forbidden, moderates, moderatorsOf, requireOneOf } from '../../../admin-service/registry/rights.js';
import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { jsonBody } from '../../../platform/json-body.js';
import { loadPage } from '../../../platform/paging.js';
import { Input, PageOf, Paging, Reason } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/messages.js';
import { describeMessage } from '../../../sdk/protocol/envelope.js';
import { invalid, QuaysideError } from '../../../sdk/protocol/errors.js';
import { decideHeld, findHeld, isDue, listHeld, type Selection } from '../../journal/held.js';
import { type PendingRow, stampsOf } from '../../journal/pending.js';
import { track } from '../../journal/tracking.js';
import type { DoorServices } from '../services.js';
import { awaitVerdict, requireMessage } from './tracking.js';

type Verb = 'approve' | 'reject';

const base = '/v1/channels/{channel}/held';

export function heldRoutes(services: DoorServices): Route[] {
  const { database, presence, view } = services;

  function moderated(caller: Caller, name: string): Channel {
    presence.requireFresh();
    const channel = view.channelNamed(name);
    if (!moderates(channel, caller.id))
      throw forbidden(`Only the owner of ${channel.name} or a deputy may do this`);
    return channel;
  }

  /** A deputy does not decide on its own messages. */
  function decide(
    caller: Caller,
    channel: Channel,
    selection: Selection,
    verb: Verb,
    given?: string,
  ): Promise<number> {
    const isOwner = caller.id === channel.ownerId;
    const reason = given ?? `The ${isOwner ? 'owner' : 'deputy'} gave no reason`;
    const decision = verb === 'approve' ? verb : ({ status: 'rejected', by: 'moderation', reason } as const);
    return decideHeld(
      services,
      channel,
      { ...selection, notFrom: isOwner ? undefined : caller.id },
      decision,
      caller.name,
    );
  }

  function decisionRoutes(verb: Verb): Route[] {
    return [
      route(
        {
          method: 'post',
          path: `${base}/{id}/${verb}`,
          operationId: `${verb}Held`,
          summary: `Decide to ${verb} a held message (owner or deputy); one that is approved waits for its sender's earlier ones`,
          access: 'member',
          body: Reason,
          responses: { 200: api.Tracking },
        },
        async ({ caller, params: { id, ...params }, body }) => {
          const channel = moderated(caller, params.channel);
          const count = await decide(caller, channel, { ids: [id] }, verb, body.reason);
          if (await isDue(database, id)) await awaitVerdict(services, id, 2000);
          const found = await requireMessage(services, id);
          if (found.entry.channelId !== channel.id) throw notFound('held message', id);
          if (count === 0 && found.entry.status === 'held' && found.entry.senderId === caller.id)
            throw forbidden('A deputy does not decide on its own messages');
          if (count === 0) throw new QuaysideError('conflict', 'The message does not await a decision');
          return { status: 200, body: await track(services, id, found) };
        },
      ),
      route(
        {
          method: 'post',
          path: `${base}/${verb}`,
          operationId: `${verb}ManyHeld`,
          summary: `Decide to ${verb} the held messages with the given ids, or of one sender, or all (owner or deputy)`,
          access: 'member',
          body: api.HeldSelection,
          responses: { 200: api.Affected },
        },
        async ({ caller, params, body: { ids, sender, all, reason } }) => {
          const channel = moderated(caller, params.channel);
          if (!ids && !all && sender === undefined)
            throw invalid('ids', 'is required, unless sender or all is given');
          const senderId = sender === undefined ? undefined : view.memberNamed(sender).id;
          return {
            status: 200,
            body: { count: await decide(caller, channel, { ids, senderId }, verb, reason) },
          };
        },
      ),
    ];
  }

  return [
    route(
      {
        method: 'get',
        path: base,
        operationId: 'listHeld',
        summary:
          'List the messages that await a decision, oldest first, without bodies (owner, deputy or administrator)',
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.HeldMessage) },
      },
      async ({ caller, params, query }) => {
        const channel = view.channelNamed(params.channel);
        requireOneOf(caller, moderatorsOf(channel), 'the owner, a deputy');
        const load = (after: number, take: number): Promise<PendingRow[]> =>
          listHeld(database, channel, after, take);
        return {
          status: 200,
          body: await loadPage(
            query,
            load,
            ({ position }) => position,
            // An extension's reason may quote the body, which is not for administrators.
            (row) => present(channel, moderates(channel, caller.id) ? row : { ...row, reason: null }),
          ),
        };
      },
    ),
    route(
      {
        method: 'get',
        path: `${base}/{id}`,
        operationId: 'getHeld',
        summary: 'Show a held message with its body (owner or deputy)',
        access: 'member',
        query: Input({ base64: api.Base64 }),
        responses: { 200: api.HeldMessageWithBody },
      },
      async ({ caller, params, query }) => {
        const channel = moderated(caller, params.channel);
        const row = await findHeld(database, channel, params.id);
        if (!row) throw notFound('held message', params.id);
        return { status: 200, body: { ...present(channel, row), ...jsonBody(row.body, query.base64) } };
      },
    ),
    ...decisionRoutes('approve'),
    ...decisionRoutes('reject'),
  ];
}

function present(channel: Channel, row: PendingRow): api.HeldMessage {
  return {
    ...describeMessage(channel.name, stampsOf(row)),
    size: row.size,
    heldBy: row.heldBy ?? undefined,
    reason: row.reason ?? undefined,
  };
}
