import Type from 'typebox';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import * as api from '../../sdk/protocol/api/channels.js';
import { Force, Identifier, Input, PageOf, paging, Text } from '../../sdk/protocol/api/common.js';
import { Request } from '../../sdk/protocol/api/requests.js';
import { checkChannelQuota, createChannel, destroyChannel, handOver } from '../registry/channels.js';
import { type Channel, Channels } from '../registry/entities.js';
import { nameKey } from '../registry/names.js';
import { askForChannel } from '../registry/requests.js';
import { requireOneOf, requireOrdinary, requireOwner } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';
import type { AdminServices } from './services.js';

const CatalogueQuery = Input({
  ...paging,
  search: Type.Optional(Text),
  owner: Type.Optional(Identifier),
  extension: Type.Optional(
    Type.With(Identifier, {
      description: "Only those that have it, of one's own channels; an administrator sees all",
    }),
  ),
});

export function channelRoutes({ registry, view }: AdminServices): Route[] {
  const present = (channel: Channel): api.Channel => ({
    name: channel.name,
    owner: view.member(channel.ownerId).name,
    predefined: channel.kind !== 'ordinary',
    collecting: channel.collecting,
    description: channel.description,
    moderation: channel.moderation,
    allowUnread: channel.allowUnread,
    remindAfterSeconds: channel.remindAfterSeconds,
    stallAfterSeconds: channel.stallAfterSeconds,
    createdAt: channel.createdAt.toISOString(),
  });

  return [
    route(
      {
        method: 'post',
        path: '/v1/channels',
        operationId: 'createChannel',
        summary: 'Create a channel and own it, or ask for it where an administrator must approve',
        access: 'member',
        body: api.NewChannel,
        responses: { 201: api.Channel, 202: Request },
      },
      ({ caller, body }) =>
        registry.change(async (change) => {
          const owner = await change.memberById(caller.id);
          await checkChannelQuota(change, owner);
          if (change.policy.channelApproval && !caller.isAdministrator) {
            return { status: 202, body: await askForChannel(change, owner, body) };
          }
          return { status: 201, body: present(await createChannel(change, owner, body)) };
        }),
    ),
    route(
      {
        method: 'get',
        path: '/v1/channels',
        operationId: 'listChannels',
        summary: 'Search the catalogue of channels by name and description, or by owner',
        access: 'member',
        query: CatalogueQuery,
        responses: { 200: PageOf(api.Channel) },
      },
      async ({ caller, query }) => {
        const matches = matcherFor(view, caller, query);
        const load = (after: number, take: number): Promise<Channel[]> =>
          view.listChannels(after, take, matches);
        return { status: 200, body: await loadPage(query, load, ({ id }) => id, present) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/channels/{channel}',
        operationId: 'getChannel',
        summary: 'Show a channel',
        access: 'member',
        responses: { 200: api.Channel },
      },
      ({ params }) => ({ status: 200, body: present(view.channelNamed(params.channel)) }),
    ),
    route(
      {
        method: 'put',
        path: '/v1/channels/{channel}',
        operationId: 'changeChannel',
        summary: "Change a channel's settings (owner), or hand it over (owner or administrator)",
        access: 'member',
        query: Force,
        body: api.ChannelChange,
        responses: { 200: api.Channel },
      },
      async ({ caller, params, query, body: { owner, ...settings } }) => {
        const changed = await registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          requireOneOf(caller, [channel.ownerId], 'the owner');
          requireOrdinary(channel);
          if (Object.keys(settings).length > 0) requireOwner(caller, channel);
          await change.update(Channels, channel, settings);
          if (owner === undefined) return channel;
          const heir = await change.member(owner);
          if (!caller.isAdministrator && heir.id !== caller.id) await checkChannelQuota(change, heir);
          await handOver(change, channel, heir, { by: caller.name, force: query.force ?? false });
          return channel;
        });
        return { status: 200, body: present(changed) };
      },
    ),
    route(
      {
        method: 'delete',
        path: '/v1/channels/{channel}',
        operationId: 'destroyChannel',
        summary: 'Destroy a channel (owner or administrator)',
        access: 'member',
        query: Force,
        responses: { 204: 'nothing' },
      },
      async ({ caller, params, query }) => {
        await registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          requireOneOf(caller, [channel.ownerId], 'the owner');
          requireOrdinary(channel);
          await destroyChannel(change, channel, query.force ?? false, 'The channel was destroyed');
        });
        return { status: 204 };
      },
    ),
  ];
}

function matcherFor(
  view: RegistryView,
  caller: Caller,
  { search = '', owner, extension }: Type.Static<typeof CatalogueQuery>,
): (channel: Channel) => boolean {
  const wantedOwnerId = owner === undefined ? undefined : view.memberNamed(owner).id;
  const [partOfKey, words] = [nameKey(search), search.toLowerCase()];
  const isExtended = ({ id, ownerId }: Channel): boolean =>
    (caller.isAdministrator || ownerId === caller.id) &&
    view.extensionsOn(id).some(({ name }) => name === extension);
  return (channel) =>
    channel.kind !== 'mailbox' &&
    channel.ownerId === (wantedOwnerId ?? channel.ownerId) &&
    (extension === undefined || isExtended(channel)) &&
    (channel.key.includes(partOfKey) || channel.description.toLowerCase().includes(words));
}
