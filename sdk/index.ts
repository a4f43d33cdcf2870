export { connect, type ConnectOptions, type Gateway } from './gateway.js';
export { visit, type Visitor } from './visitor.js';
export { type ErrorCode, type ErrorDetails, QuaysideError } from './protocol/errors.js';
export { limits } from './protocol/limits.js';

export type { ForceOptions } from './administration/members.js';
export type { AttachmentSource } from './attachments.js';
export type { Body, Message } from './message.js';
export type { SendOptions, Target } from './outgoing.js';
export type { Handler, Receiver } from './receiver.js';
export type { ReceiveOptions } from './receiving.js';
export type { CallOptions } from './rest.js';
export type { Notice, Notices } from './protocol/notices.js';
export type {
  Backlog,
  Channel,
  ChannelChange,
  NewChannel,
  Right,
  Subscription,
  SubscriptionChange,
  SubscriptionStatus,
} from './protocol/api/channels.js';
export type { Invitation, Member, Policy, Quotas, RegisteredMember } from './protocol/api/members.js';
export type {
  DeadLetter,
  Envelope,
  HeldMessage,
  Recipient,
  Sent,
  Tracking,
} from './protocol/api/messages.js';
export type { DecidedRequest, Request } from './protocol/api/requests.js';
