/*
 * An alliance's right to read is shared out: each ally gets a subscription, or keeps the one it has, with the
 * alliance listed in `through`. So it has one queue however many ways it reads, and delivery knows no alliances.
 */
import { In, IsNull, Not } from 'typeorm';
import type { SubscriptionChange } from '../../sdk/protocol/api/channels.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { Allies, type Channel, type Subscription, Subscriptions } from './entities.js';
import type { Change } from './registry.js';
import { includesReading } from './rights.js';
import {
  countUndelivered,
  findSubscription,
  lockChannelOf,
  refuseToDiscard,
  subscribe,
  unsubscribe,
} from './subscriptions.js';

/** Subscribes a member or an alliance, or changes the terms given. */
export async function grant(
  change: Change,
  channel: Channel,
  memberId: number,
  terms: SubscriptionChange,
  force = false,
): ReturnType<typeof subscribe> {
  const granted = await subscribe(change, channel, memberId, terms, force);
  const { subscription } = granted;
  const allyIds = await alliesOf(change, memberId);
  if (includesReading(subscription.right)) await shareReading(change, subscription, allyIds, terms);
  else await unshareReading(change, [subscription], allyIds, force);
  return granted;
}

/** Ends the right of a member or an alliance. What a member reads through an alliance, it goes on reading. */
export async function revoke(
  change: Change,
  subscription: Subscription,
  force: boolean,
  reason: string,
): Promise<void> {
  if (!subscription.isDirect) {
    const detail =
      "The member reads only through an alliance; it must leave that, or the alliance's right must end";
    throw new QuaysideError('conflict', detail);
  }
  if (subscription.through.length > 0) {
    await lockChannelOf(change, subscription);
    await change.update(Subscriptions, subscription, { isDirect: false, right: 'read', moderation: 'owner' });
    return;
  }
  await unshareReading(change, [subscription], await alliesOf(change, subscription.memberId), force);
  await unsubscribe(change, subscription, force, reason);
}

/** Lets allies read by the alliance's subscription. Those without a right of their own also take its terms. */
export async function shareReading(
  change: Change,
  shared: Subscription,
  allyIds: number[],
  changedTerms: SubscriptionChange = {},
): Promise<void> {
  for (const allyId of allyIds) {
    const channel = await lockChannelOf(change, shared);
    const existing = await findSubscription(change, channel, allyId);
    const own = existing ?? (await subscribe(change, channel, allyId, {})).subscription;
    const isDirect = existing?.isDirect ?? false;
    const { paused, maxAttempts, maxBacklog } = existing ? { ...existing, ...changedTerms } : shared;
    await change.update(Subscriptions, own, {
      ...(!isDirect && { paused, maxAttempts, maxBacklog }),
      isDirect,
      through: [...new Set([...own.through, shared.memberId])],
      readerId: own.readerId ?? (await change.traffic.startReading(change.sql, channel, allyId)),
    });
  }
}

/** Ends the allies' share in subscriptions of one alliance. An ally that has another way to read keeps its queue. */
export async function unshareReading(
  change: Change,
  shared: Subscription[],
  allyIds: number[],
  force: boolean,
): Promise<void> {
  const allianceId = shared[0]?.memberId;
  if (allianceId === undefined || allyIds.length === 0) return;
  const candidates = await change.manager.findBy(Subscriptions, {
    channelId: In(shared.map(({ channelId }) => channelId)),
    memberId: In(allyIds),
    endedAt: IsNull(),
  });
  const shares = candidates.filter(({ through }) => through.includes(allianceId));
  if (!force) refuseToDiscard(await countUndelivered(change, shares.filter(readsOneWayOnly)));

  const reason = 'The recipient no longer reads through its alliance';
  for (const share of shares) {
    const stopsReading = readsOneWayOnly(share);
    const channel = await lockChannelOf(change, share);
    await change.update(Subscriptions, share, { through: share.through.filter((id) => id !== allianceId) });
    if (!stopsReading) continue;
    if (share.isDirect) await subscribe(change, channel, share.memberId, {}, true);
    else await unsubscribe(change, share, true, reason);
  }
}

/** Those who have joined. A single member has none. */
export async function alliesOf(change: Change, allianceId: number): Promise<number[]> {
  const where = { allianceId, joinedAt: Not(IsNull()) };
  const allies = await change.manager.find(Allies, { where, order: { joinedAt: 'ASC', id: 'ASC' } });
  return allies.map(({ memberId }) => memberId);
}

function readsOneWayOnly({ through, isDirect, right }: Subscription): boolean {
  return through.length === 1 && !(isDirect && includesReading(right));
}
