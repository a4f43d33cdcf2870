import { IsNull, MoreThan } from 'typeorm';
import { type Caller, route, type Route } from '../../platform/http/route.js';
import { loadPage } from '../../platform/paging.js';
import * as api from '../../sdk/protocol/api/channels.js';
import { Force, type Page, PageOf, Paging } from '../../sdk/protocol/api/common.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import {
  Alliances,
  type Channel,
  type Member,
  type Subscription,
  Subscriptions,
} from '../registry/entities.js';
import { checkFilterTerms, filteringOf } from '../registry/filters.js';
import { grant, revoke } from '../registry/grants.js';
import { forbidden, requireOneOf, requireOrdinary, requireOwner } from '../registry/rights.js';
import { findSubscription } from '../registry/subscriptions.js';
import type { AdminServices } from './services.js';

const path = '/v1/channels/{channel}/subscriptions/{member}';
const subscribersOwnTerms = ['paused', 'maxAttempts', 'filter'];

export function subscriptionRoutes({ chains, registry, view, sql }: AdminServices): Route[] {
  const present = (subscription: Subscription): api.Subscription => ({
    channel: view.channel(subscription.channelId).name,
    member: view.member(subscription.memberId).name,
    right: subscription.right,
    moderation: subscription.moderation,
    paused: subscription.paused,
    maxAttempts: subscription.maxAttempts,
    maxBacklog: subscription.maxBacklog,
    filter: subscription.filter,
    imposedFilter: subscription.imposedFilter,
    fields: subscription.fields,
    since: subscription.createdAt.toISOString(),
    ...(subscription.through.length > 0 && {
      through: subscription.through.map((id) => view.member(id).name),
      direct: subscription.isDirect,
    }),
  });

  const list = (
    query: Paging,
    of: { channelId: number } | { memberId: number },
  ): Promise<Page<api.Subscription>> => {
    const load = async (after: number, take: number): Promise<Subscription[]> => {
      const where = { ...of, id: MoreThan(after), endedAt: IsNull() };
      const subscriptions = await registry.store.manager.find(Subscriptions, {
        where,
        order: { id: 'ASC' },
        take,
      });
      await view.catchUp();
      return subscriptions;
    };
    return loadPage(query, load, ({ id }) => id, present);
  };

  /** What a filter is about to drop must not count as backlog. */
  const awaitScreening = async (
    caller: Caller,
    names: { channel: string; member: string },
  ): Promise<void> => {
    const channel = view.findChannel(names.channel);
    const member = view.findMember(names.member);
    if (!channel || !member || !(caller.isAdministrator || [member.id, channel.ownerId].includes(caller.id)))
      return;
    const reader = view.reader(view.subscription(channel.id, member.id)?.readerId ?? 0);
    const rules = reader && filteringOf(view, reader);
    if (rules) await registry.traffic.awaitScreening(sql, reader.readerId, rules.key);
  };

  return [
    route(
      {
        method: 'put',
        path,
        operationId: 'changeSubscription',
        summary:
          'Subscribe a member or change its terms (owner); a subscriber may set paused, maxAttempts and filter',
        access: 'member',
        query: Force,
        body: api.SubscriptionChange,
        responses: { 200: api.Subscription, 201: api.Subscription },
      },
      async ({ caller, params, query, body }) => {
        if (body.right === 'write') await awaitScreening(caller, params);
        const { subscription, created } = await registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          const member = await change.memberOrAlliance(params.member);
          const existing = await findSubscription(change, channel, member.id);
          const isOwn = member.id === caller.id && existing !== null;
          if (!isOwn || Object.keys(body).some((term) => !subscribersOwnTerms.includes(term))) {
            requireOwner(caller, channel);
            requireOrdinary(channel);
          }
          if (body.filter !== undefined) {
            if (member.id !== caller.id)
              throw forbidden('Only the subscriber sets its filter; the owner sets imposedFilter');
            requireOrdinary(channel);
          }
          await checkFilterTerms(body, chains.on(channel.id).traits.sealsBodies === true);
          // Without terms, the owner means "subscribe", also for a member that reads through an alliance.
          const isPlainGrant = caller.id === channel.ownerId && Object.keys(body).length === 0;
          const terms = isPlainGrant && existing ? { right: existing.right } : body;
          return grant(change, channel, member.id, terms, query.force);
        });
        return { status: created ? 201 : 200, body: present(subscription) };
      },
    ),
    route(
      {
        method: 'get',
        path,
        operationId: 'getSubscription',
        summary: "Show a subscription's terms and backlog (subscriber, owner or administrator)",
        access: 'member',
        responses: { 200: api.SubscriptionStatus },
      },
      async ({ caller, params }) => {
        const channel = view.channelNamed(params.channel);
        const member = view.memberNamed(params.member);
        const subscription = requireSubscription(
          caller,
          channel,
          member,
          view.subscription(channel.id, member.id),
        );
        await awaitScreening(caller, params);
        const backlog = await registry.traffic.describeBacklog(sql, channel, subscription.readerId);
        // A handler's error may quote the message, or the subscriber's own data.
        if (caller.id !== member.id) delete backlog.blocking?.error;
        return { status: 200, body: { ...present(subscription), backlog } };
      },
    ),
    route(
      {
        method: 'delete',
        path,
        operationId: 'unsubscribe',
        summary: "End a subscription (subscriber, an alliance's leader, owner or administrator)",
        access: 'member',
        query: Force,
        responses: { 204: 'nothing' },
      },
      async ({ caller, params, query }) => {
        await awaitScreening(caller, params);
        await registry.change(async (change) => {
          const channel = await change.channel(params.channel);
          const member = await change.memberOrAlliance(params.member);
          const found = await findSubscription(change, channel, member.id);
          const alliance = await change.manager.findOneBy(Alliances, { memberId: member.id });
          const subscriber = { id: alliance?.leaderId ?? member.id, name: member.name };
          const subscription = requireSubscription(caller, channel, subscriber, found);
          requireOrdinary(channel);
          await revoke(change, subscription, query.force ?? false, 'The recipient was unsubscribed');
        });
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/channels/{channel}/subscriptions',
        operationId: 'listSubscribers',
        summary: "List a channel's subscriptions (owner or administrator)",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.Subscription) },
      },
      async ({ caller, params, query }) => {
        const channel = view.channelNamed(params.channel);
        requireOneOf(caller, [channel.ownerId], 'the owner');
        return { status: 200, body: await list(query, { channelId: channel.id }) };
      },
    ),
    route(
      {
        method: 'get',
        path: '/v1/members/{name}/subscriptions',
        operationId: 'listSubscriptions',
        summary: "List a member's subscriptions, its mailbox among them (the member or an administrator)",
        access: 'member',
        query: Paging,
        responses: { 200: PageOf(api.Subscription) },
      },
      async ({ caller, params, query }) => {
        const member = view.memberNamed(params.name);
        requireOneOf(caller, [member.id], 'the member itself');
        return { status: 200, body: await list(query, { memberId: member.id }) };
      },
    ),
  ];
}

function requireSubscription(
  caller: Caller,
  channel: Channel,
  member: Pick<Member, 'id' | 'name'>,
  subscription: Subscription | null | undefined,
): Subscription {
  requireOneOf(caller, [member.id, channel.ownerId], 'the subscriber, the owner');
  if (!subscription)
    throw new QuaysideError('not_found', `${member.name} is not subscribed to ${channel.name}`);
  return subscription;
}
