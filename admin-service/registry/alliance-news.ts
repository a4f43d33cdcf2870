import { IsNull } from 'typeorm';
import alliances from '../../extensions/alliances/index.js';
import type { Notice } from '../../sdk/protocol/notices.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import {
  type Alliance,
  type Channel,
  Channels,
  EnabledExtensions,
  type Subscription,
  Subscriptions,
} from './entities.js';
import { alliesOf } from './grants.js';
import type { Change } from './registry.js';

export async function tell(change: Change, memberIds: number[], notice: Notice): Promise<void> {
  for (const memberId of memberIds) await change.traffic.notify(change.sql, { memberId }, notice);
}

/** Makes known who is in an alliance now: to the step on its mailbox, and to every owner who gave it a right. */
export async function announce(change: Change, alliance: Alliance & { name: string }): Promise<void> {
  const allies = [];
  for (const id of await alliesOf(change, alliance.memberId)) allies.push((await change.memberById(id)).name);
  await passMailTo(change, await change.channel(mailboxName(alliance.name)), allies);
  for (const { channel } of await rightsOf(change, alliance)) {
    const body = { alliance: alliance.name, channel: channel.name, allies };
    await tell(change, [channel.ownerId], { type: 'quayside.alliance.changed', body });
  }
}

/** The alliance's subscriptions, but for that to its own mailbox. */
export async function rightsOf(
  { manager }: Change,
  { memberId }: Alliance,
): Promise<{ channel: Channel; subscription: Subscription }[]> {
  const rights = [];
  for (const subscription of await manager.findBy(Subscriptions, { memberId, endedAt: IsNull() })) {
    const channel = await manager.findOneByOrFail(Channels, { id: subscription.channelId });
    if (channel.kind === 'ordinary') rights.push({ channel, subscription });
  }
  return rights;
}

async function passMailTo(change: Change, mailbox: Channel, allies: string[]): Promise<void> {
  await change.update(Channels, mailbox);
  const placed = { channelId: mailbox.id, name: alliances.name };
  const settings = { allies };
  const enabled = await change.manager.findOneBy(EnabledExtensions, { ...placed, endedAt: IsNull() });
  if (!enabled)
    await change.insert(EnabledExtensions, {
      ...placed,
      settings,
      place: 0,
      savedBy: mailbox.ownerId,
      pins: [],
    });
  else
    await change.update(
      EnabledExtensions,
      enabled,
      allies.length > 0 ? { settings } : { endedAt: new Date() },
    );
}
