import { IsNull } from 'typeorm';
import { type Right, type SubscriptionChange, termDefaults } from '../../sdk/protocol/api/channels.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { type Channel, Channels, type Subscription, Subscriptions } from './entities.js';
import type { Change } from './registry.js';
import { includesReading, requireParticipant } from './rights.js';

export function findSubscription(
  change: Change,
  channel: Channel,
  memberId: number,
): Promise<Subscription | null> {
  return change.manager.findOneBy(Subscriptions, { channelId: channel.id, memberId, endedAt: IsNull() });
}

/** A subscription starts at read, except where subscribers cannot read. */
export function startingRight(channel: Channel, memberId: number): Right {
  return channel.collecting && memberId !== channel.ownerId ? 'write' : 'read';
}

export function checkRight(channel: Channel, memberId: number, right: Right): void {
  if (channel.collecting && memberId !== channel.ownerId && includesReading(right)) {
    const detail = `${channel.name} is a collecting channel, which only its owner reads; the right must be write`;
    throw new QuaysideError('conflict', detail);
  }
}

/** Creates a subscription, or changes the terms given. `grant` does this for alliances too. */
export async function subscribe(
  change: Change,
  channel: Channel,
  memberId: number,
  terms: SubscriptionChange,
  force = false,
): Promise<{ subscription: Subscription; created: boolean }> {
  await change.update(Channels, channel);
  const existing = await findSubscription(change, channel, memberId);
  const right = terms.right ?? existing?.right ?? startingRight(channel, memberId);
  checkRight(channel, memberId, right);

  let readerId = existing?.readerId ?? null;
  const member = await change.memberById(memberId);
  if (channel.kind !== 'mailbox') requireParticipant(member);
  const isAlliance = member.role === 'alliance';
  if (existing?.through.length || (includesReading(right) && !isAlliance)) {
    readerId ??= await change.traffic.startReading(change.sql, channel, memberId);
  } else if (existing) {
    await endReading(change, existing, force, 'The recipient lost the right to read');
    readerId = null;
  }

  const isDirect = terms.right !== undefined || (existing?.isDirect ?? true);
  const changed = { ...terms, right, readerId, isDirect };
  if (existing) {
    const created = isDirect && !existing.isDirect;
    return { subscription: await change.update(Subscriptions, existing, changed), created };
  }
  // What the owner imposed outlasts a subscription, or leaving and asking again would lift it.
  const earlier = await change.manager.findOne(Subscriptions, {
    where: { channelId: channel.id, memberId },
    order: { id: 'DESC' },
  });
  const subscription = await change.insert(Subscriptions, {
    channelId: channel.id,
    memberId,
    through: [],
    ...termDefaults,
    paused: false,
    filter: null,
    imposedFilter: earlier?.imposedFilter ?? null,
    fields: earlier?.fields ?? null,
    ...changed,
  });
  return { subscription, created: true };
}

/** Ends it wholly, whatever it rests on. */
export async function unsubscribe(
  change: Change,
  subscription: Subscription,
  force: boolean,
  reason: string,
): Promise<void> {
  await lockChannelOf(change, subscription);
  await endReading(change, subscription, force, reason);
  await change.update(Subscriptions, subscription, { readerId: null, endedAt: new Date() });
}

/** Locks their channels first, so that the count stays true until the change commits. */
export async function countUndelivered(change: Change, subscriptions: Subscription[]): Promise<number> {
  let count = 0;
  for (const subscription of subscriptions) {
    if (subscription.readerId === null) continue;
    await lockChannelOf(change, subscription);
    count += await change.traffic.countUndelivered(change.sql, subscription.readerId);
  }
  return count;
}

export function refuseToDiscard(count: number): void {
  if (count === 0) return;
  const messages = count === 1 ? '1 undelivered message' : `${count} undelivered messages`;
  throw new QuaysideError('undelivered_messages', `This would discard ${messages}; use force=true to do so`, {
    count,
  });
}

async function endReading(
  change: Change,
  subscription: Subscription,
  force: boolean,
  reason: string,
): Promise<void> {
  if (subscription.readerId === null) return;
  if (!force) refuseToDiscard(await countUndelivered(change, [subscription]));
  await change.traffic.endReading(change.sql, subscription.readerId, reason);
}

export async function lockChannelOf(change: Change, { channelId }: Subscription): Promise<Channel> {
  return change.update(Channels, await change.manager.findOneByOrFail(Channels, { id: channelId }));
}
