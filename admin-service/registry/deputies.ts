import { IsNull, JsonContains, MoreThan } from 'typeorm';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { type Channel, Channels, type Member } from './entities.js';
import type { Change } from './registry.js';
import { requireParticipant } from './rights.js';

const deputiesPerChannel = 20;

/** Returns whether the member was not a deputy before. */
export async function appoint(change: Change, channel: Channel, member: Member): Promise<boolean> {
  requireParticipant(member);
  if (channel.deputyIds.includes(member.id)) return false;
  if (member.id === channel.ownerId)
    throw new QuaysideError('conflict', `${member.name} owns ${channel.name}, and so moderates it already`);
  if (channel.deputyIds.length >= deputiesPerChannel)
    throw new QuaysideError('conflict', `A channel may have ${deputiesPerChannel} deputies`);
  await change.update(Channels, channel, { deputyIds: [...channel.deputyIds, member.id] });
  const body = { channel: channel.name, by: (await change.memberById(channel.ownerId)).name };
  await change.traffic.notify(
    change.sql,
    { memberId: member.id },
    { type: 'quayside.deputy.appointed', body },
  );
  return true;
}

export async function dismiss(change: Change, channel: Channel, member: Member): Promise<void> {
  await change.update(Channels, channel, { deputyIds: channel.deputyIds.filter((id) => id !== member.id) });
}

/** The channels that a member is a deputy of. */
export function deputyships(
  manager: Change['manager'],
  member: Member,
  after = 0,
  take?: number,
): Promise<Channel[]> {
  const where = { id: MoreThan(after), deputyIds: JsonContains([member.id]), endedAt: IsNull() };
  return manager.find(Channels, { where, order: { id: 'ASC' }, take });
}
