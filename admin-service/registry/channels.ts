import { IsNull } from 'typeorm';
import { channelDefaults, type NewChannel } from '../../sdk/protocol/api/channels.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import {
  type Channel,
  Channels,
  EnabledExtensions,
  type Member,
  Requests,
  Subscriptions,
} from './entities.js';
import { nameKey } from './names.js';
import type { Change } from './registry.js';
import { requireParticipant } from './rights.js';
import {
  countUndelivered,
  findSubscription,
  refuseToDiscard,
  subscribe,
  unsubscribe,
} from './subscriptions.js';

const defaults = { ...channelDefaults, collecting: false };

export async function createChannel(
  change: Change,
  owner: Member,
  settings: NewChannel,
  kind: Channel['kind'] = 'ordinary',
): Promise<Channel> {
  if (kind !== 'mailbox') requireParticipant(owner);
  await change.requireFreeName(Channels, settings.name);
  const identity = { name: settings.name.normalize(), key: nameKey(settings.name), kind, ownerId: owner.id };
  const channel = await change.insert(Channels, { ...defaults, ...settings, ...identity, deputyIds: [] });
  await change.traffic.openChannel(change.sql, channel);
  if (channel.collecting) await subscribe(change, channel, owner.id, {});
  return channel;
}

/** A mailbox, or one of the administrator's two channels: others write to it freely, and its owner reads. */
export function createPredefinedChannel(
  change: Change,
  owner: Member,
  kind: Channel['kind'],
  settings: NewChannel,
): Promise<Channel> {
  return createChannel(change, owner, { ...settings, collecting: true, moderation: 'none' }, kind);
}

export async function checkChannelQuota(change: Change, member: Member): Promise<void> {
  if (member.role === 'administrator') return;
  const quota = member.quotas.channels ?? change.policy.quotas.channels;
  const owned = await change.manager.countBy(Channels, {
    ownerId: member.id,
    kind: 'ordinary',
    endedAt: IsNull(),
  });
  if (owned >= quota) {
    throw new QuaysideError('channel_quota', `${member.name} may own at most ${quota} channels`);
  }
}

/** Held messages pass to the new owner, and so does the reading of a collecting channel. Its deputies are its own to choose. */
export async function handOver(
  change: Change,
  channel: Channel,
  heir: Member,
  options: { by: string; force: boolean },
): Promise<void> {
  const previous = await change.memberById(channel.ownerId);
  if (previous.id === heir.id) return;
  requireParticipant(heir);
  await change.update(Channels, channel, { ownerId: heir.id, deputyIds: [] });
  if (channel.collecting) {
    const reading = await findSubscription(change, channel, previous.id);
    if (reading) await unsubscribe(change, reading, options.force, 'The channel was handed over');
    await subscribe(change, channel, heir.id, { right: 'read' });
  }
  const body = { channel: channel.name, from: previous.name, to: heir.name, by: options.by };
  for (const { id } of [previous, heir].filter(({ name }) => name !== options.by)) {
    await change.traffic.notify(change.sql, { memberId: id }, { type: 'quayside.channel.handed-over', body });
  }
}

export async function destroyChannel(
  change: Change,
  channel: Channel,
  force: boolean,
  reason: string,
): Promise<void> {
  await change.update(Channels, channel, { endedAt: new Date() });
  const subscriptions = await change.manager.findBy(Subscriptions, {
    channelId: channel.id,
    endedAt: IsNull(),
  });
  if (!force) {
    const waiting = await change.traffic.countWaiting(change.sql, channel);
    refuseToDiscard(waiting + (await countUndelivered(change, subscriptions)));
  }
  await change.traffic.closeChannel(change.sql, channel, reason);
  for (const subscription of subscriptions) await unsubscribe(change, subscription, true, reason);
  for (const enabled of await change.manager.findBy(EnabledExtensions, {
    channelId: channel.id,
    endedAt: IsNull(),
  }))
    await change.update(EnabledExtensions, enabled, { endedAt: new Date() });
  const closed = { status: 'rejected', reason, decidedAt: new Date() } as const;
  await change.manager.update(Requests, { channelId: channel.id, status: 'pending' }, closed);
}
