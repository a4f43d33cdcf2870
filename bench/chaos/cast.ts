import type { Door } from './checker/history.js';

export interface SenderRole {
  member: string;
  door: Door;
  channel: string;
  /** Its part of the run's rate of messages. */
  share: number;
}

export interface ReceiverRole {
  instance: string;
  member: string;
  door: Door | 'webhook';
  channels: string[];
}

export const owner = 'owner';
export const moderatedChannel = 'reviews';
/** Composition copies the one to the other, and a process has each message and its copy as a case. */
export const linked = { from: 'orders', to: 'copies' };
export const auditedChannels = [linked.from, moderatedChannel];
/** The type of message that the owner rejects. */
export const unwanted = 'unwanted';

/** `@name` stands for a member's mailbox. */
export function mailboxOwner(channel: string): string | undefined {
  return channel.startsWith('@') ? channel.slice(1) : undefined;
}

export function targetOf(channel: string): string | { member: string } {
  const member = mailboxOwner(channel);
  return member === undefined ? channel : { member };
}

export const senders: SenderRole[] = [
  { member: 'customs', door: 'sdk', channel: 'orders', share: 0.2 },
  { member: 'harbour', door: 'sdk', channel: 'orders', share: 0.1 },
  { member: 'police', door: 'sdk', channel: 'orders', share: 0.05 },
  { member: 'library', door: 'http', channel: 'orders', share: 0.004 },
  { member: 'school', door: 'http', channel: 'orders', share: 0.004 },
  { member: 'customs', door: 'sdk', channel: 'permits', share: 0.1 },
  { member: 'fire', door: 'sdk', channel: 'permits', share: 0.1 },
  { member: 'contractor', door: 'http', channel: 'permits', share: 0.004 },
  { member: 'harbour', door: 'sdk', channel: 'reports', share: 0.2 },
  { member: 'treasury', door: 'sdk', channel: 'reports', share: 0.17 },
  { member: 'library', door: 'http', channel: 'reports', share: 0.004 },
  { member: 'police', door: 'sdk', channel: moderatedChannel, share: 0.01 },
  { member: 'school', door: 'http', channel: moderatedChannel, share: 0.002 },
  { member: 'fire', door: 'sdk', channel: '@archive', share: 0.02 },
  { member: 'school', door: 'http', channel: '@archive', share: 0.002 },
  { member: 'treasury', door: 'sdk', channel: '@auditor', share: 0.02 },
  { member: 'police', door: 'sdk', channel: '@court', share: 0.01 },
];

export const receivers: ReceiverRole[] = [
  {
    instance: 'archive',
    member: 'archive',
    door: 'sdk',
    channels: ['orders', 'permits', moderatedChannel, '@archive', linked.to],
  },
  { instance: 'clerk-1', member: 'clerk', door: 'sdk', channels: ['orders', 'reports'] },
  { instance: 'clerk-2', member: 'clerk', door: 'sdk', channels: ['orders', 'reports'] },
  {
    instance: 'auditor',
    member: 'auditor',
    door: 'http',
    channels: ['reports', moderatedChannel, '@auditor'],
  },
  { instance: 'court', member: 'court', door: 'webhook', channels: [moderatedChannel, '@court'] },
  { instance: 'guest', member: 'guest', door: 'sdk', channels: ['permits'] },
  { instance: 'reporter', member: 'reporter', door: 'http', channels: ['permits'] },
];

export interface Entitlement {
  channel: string;
  member: string;
  right: 'read' | 'write';
}

export const entitlements: Entitlement[] = [
  ...senders.map(({ channel, member }) => ({ channel, member, right: 'write' as const })),
  ...receivers
    .filter(({ member }, index) => receivers.findIndex((first) => first.member === member) === index)
    .flatMap(({ channels, member }) =>
      channels.map((channel) => ({ channel, member, right: 'read' as const })),
    ),
];

/** These come and go under load. Their members keep trying while they are without. */
export const passingEntitlements = entitlements.filter(({ member }) => {
  return ['contractor', 'guest', 'reporter'].includes(member);
});

/** Whether a channel has the messages that are sent to another, or to itself. */
export function carries(channel: string, sentTo: string): boolean {
  return channel === sentTo || (channel === linked.to && sentTo === linked.from);
}
