import type { Gateway } from '../../sdk/index.js';
import { type System, unique } from '../support/system.js';
import { watch } from './watching.js';

/** A tracked channel with a sender that is not its owner, and readers that may also write. */
export async function trackedScene(
  system: System,
  { readers: count = 1, settings = {}, moderation = 'none' } = {},
) {
  const stems = ['owner', 'sender', ...Array(count).fill('reader')];
  const [owner, sender, ...readers] = await Promise.all(stems.map((stem) => system.member(stem)));
  const channel = unique('tracked');
  await owner.channels.create({ name: channel, moderation });
  await owner.subscriptions.set(channel, sender.member, { right: 'write' });
  for (const { member } of readers) await owner.subscriptions.set(channel, member, { right: 'use' });
  await owner.extensions.enable(channel, 'tracking', settings);
  return { owner, sender, readers, reader: readers[0], channel, notices: await watch(sender) };
}

export const namesOf = (members: Gateway[]) => members.map(({ member }) => member);

/** Brings the deadlines of a message's conditions forward to now. */
export function runOutOfTime(system: System, messageId: string) {
  return system.query(
    'UPDATE tracking_conditions SET deadline = now(), review_at = CASE WHEN review_at IS NOT NULL THEN now() END WHERE message_id = $1',
    [messageId],
  );
}

export async function rejectOne(member: Gateway, channel: string, reason: string) {
  for await (const message of member.messages(channel)) return message.reject(reason);
}
