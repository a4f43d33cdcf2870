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
export type { CallOptions, TlsOptions } from './rest.js';
export type { Credential, Deputy, IssuedKey } from './protocol/api/credentials.js';
export type { Notice, Notices } from './protocol/notices.js';
export type {
  Backlog,
  Channel,
  ChannelChange,
  Filter,
  NewChannel,
  Right,
  Subscription,
  SubscriptionChange,
  SubscriptionStatus,
} from './protocol/api/channels.js';
export type { Invitation, Member, Policy, Quotas, RegisteredMember, Role } from './protocol/api/members.js';
export type {
  DeadLetter,
  Envelope,
  HeldMessage,
  Recipient,
  Sent,
  Tracking,
} from './protocol/api/messages.js';
export type { DecidedRequest, Request } from './protocol/api/requests.js';

export { generateKeys, type KeySet, type KeySource } from './keyring.js';
export type { ActionSearch, AuditSearch } from './administration/audit.js';
export type { Sample } from './administration/extensions.js';
export type { HistoryOptions, PastMessage } from './administration/history.js';
export type { ResourceSource } from './administration/resources.js';
export type { Opened, StoredMessage } from './message.js';
export type { ReceptionOptions } from './reception.js';
export type { Marks } from './protocol/header.js';
export type { Signed, Verification } from './protocol/signature.js';
export type { Alliance, NewAlliance } from './protocol/api/alliances.js';
export type { AuditedAction, AuditEntry, AuditKeys, AuditTrail, LegalHold } from './protocol/api/audit.js';
export type { AvailableExtension, DryRunResult, EnabledExtension } from './protocol/api/extensions.js';
export type { Replay } from './protocol/api/history.js';
export type { KeyUse, MemberKey } from './protocol/api/keys.js';
export type { AwaitedStep, Case, Joined, JoinedPart, PolicyEvent } from './protocol/api/process.js';
export type {
  Resource,
  ResourceDetails,
  ResourceKind,
  ResourceUse,
  ResourceVersion,
} from './protocol/api/resources.js';
export type {
  Condition,
  ConditionRule,
  NewCondition,
  Timeline,
  TimelineEvent,
  TrackedMessage,
  TrackingSettings,
} from './protocol/api/tracking.js';
export type {
  Announcement,
  Rerouted,
  RoutedService,
  RouterDeadLetter,
  RouterMark,
  Routing,
  RoutingExplanation,
  RoutingSample,
} from './protocol/api/router.js';
export type {
  SecretRotation,
  SoapSettings,
  Webhook,
  WebhookAttempt,
  WebhookSettings,
} from './protocol/api/webhooks.js';
export type { AskOptions, Gathered, Reply, RequestOptions } from './requesting.js';
export type { Answerable, ReplyOptions, ServeOptions } from './serving.js';
export type { PolledFeed, PolledFeedSettings } from './protocol/api/feeds.js';
export { toCloudEvent } from './protocol/cloudevents.js';
export { fromCloudEvent } from './protocol/cloudevents-reading.js';
export { type SoapCallOptions, soapTransport, type SoapTransport } from './soap-transport.js';
export type { NewTransaction, TransactionState } from './protocol/api/transactions.js';
export { transactionLimits } from './protocol/transactions.js';
export type { Transaction } from './transactions/transaction.js';
