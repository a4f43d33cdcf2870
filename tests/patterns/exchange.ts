import type { Gateway, NewChannel } from '../../sdk/index.js';
import { type System, unique } from '../support/system.js';

/** A channel with a requester that may only write, and readers to be its providers. */
export async function exchangeOn(
  system: System,
  { readers = 1, ...settings }: Partial<NewChannel> & { readers?: number } = {},
) {
  const stems = ['owner', 'requester', ...Array(readers).fill('provider')];
  const [owner, requester, ...providers] = await Promise.all(stems.map((stem) => system.member(stem)));
  const channel = unique('inspections');
  await owner.channels.create({ name: channel, moderation: 'none', ...settings });
  await owner.subscriptions.set(channel, requester.member, { right: 'write' });
  for (const { member } of providers) await owner.subscriptions.set(channel, member);
  return { owner, requester, providers, provider: providers[0], channel, path: `/v1/channels/${channel}` };
}

/** Holds handlers up until it is opened. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open: () => open(), opened };
}

export const errorOf = (call: Promise<unknown>) =>
  call.then(
    () => Promise.reject(new Error('It did not fail')),
    (error) => error,
  );

/** The replies that come to a member's mailbox. */
export async function repliesTo(member: Gateway) {
  const replies = [];
  await member.receive(member.mailbox, (message) => message.reply && replies.push(message));
  return replies;
}

/** Sends a last message to a mailbox and reads up to it, to show what was there before. */
export async function mailUpToNow(member: Gateway, sender: Gateway) {
  const { id } = await sender.send(member.mailbox, 'the last');
  const mail = [];
  for await (const message of member.messages(member.mailbox)) {
    if (message.id === id) return mail;
    mail.push(message);
  }
}
