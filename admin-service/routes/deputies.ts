import { route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import { PageOf, Paging } from '../../sdk/protocol/api/common.js';
import { Deputy } from '../../sdk/protocol/api/credentials.js';
import { appoint, deputyships, dismiss } from '../registry/deputies.js';
import type { Channel, Member } from '../registry/entities.js';
import { notFound } from '../registry/names.js';
import { moderatorsOf, requireOneOf, requireOrdinary, requireOwner } from '../registry/rights.js';
import type { AdminServices } from './services.js';

const path = '/v1/channels/{channel}/deputies/{member}';

function present(channel: Channel, member: Member): Deputy {
  return { channel: channel.name, member: member.name };
}

export function deputyRoutes({ registry, view }: AdminServices): Route[] {
  return [
    route(
      {
        method: 'put',
        path,
        operationId: 'appointDeputy',
        summary: "Let a member read, approve and reject a channel's held messages (owner)",
        access: 'member',
        responses: { 200: Deputy, 201: Deputy },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          requireOwner(caller, channel);
          requireOrdinary(channel);
          const member = await change.member(params.member);
          return {
            status: (await appoint(change, channel, member)) ? 201 : 200,
            body: present(channel, member),
          };
        }),
    ),
    route(
      {
        method: 'delete',
        path,
        operationId: 'dismissDeputy',
        summary: "End a deputy's office (the deputy, owner or administrator)",
        access: 'member',
        responses: { 204: 'nothing' },
      },
      ({ caller, params }) =>
        registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          const member = await change.member(params.member);
          requireOneOf(caller, [member.id, channel.ownerId], 'the deputy, the owner');
          if (!channel.deputyIds.includes(member.id)) throw notFound('deputy', member.name);
          await dismiss(change, channel, member);
          return { status: 204 };
        }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/channels/{channel}/deputies',
        operationId: 'listDeputies',
        summary: "List a channel's deputies (owner, deputy or administrator)",
        access: 'member',
        responses: { 200: PageOf(Deputy) },
      },
      ({ caller, params }) => {
        const channel = view.channelNamed(params.channel);
        requireOneOf(caller, moderatorsOf(channel), 'the owner, a deputy');
        const items = channel.deputyIds.map((id) => present(channel, view.member(id)));
        return { status: 200, body: { items, next: null } };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/members/{name}/deputyships',
        operationId: 'listDeputyships',
        summary: 'List the channels that a member is a deputy of (the member or an administrator)',
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(Deputy) },
      },
      async ({ caller, params, query }) => {
        const member = view.memberNamed(params.name);
        requireOneOf(caller, [member.id], 'the member itself');
        const load = (after: number, take: number): Promise<Channel[]> =>
          deputyships(registry.store.manager, member, after, take);
        const show = (channel: Channel): Deputy => present(channel, member);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, show) };
      },
    ),
  ];
}
