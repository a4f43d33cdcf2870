import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, Nullable, paging, Time } from './common.js';
import { Description, RecipientStatus, Tracking } from './messages.js';

export const overviewLimits = {
  /** Of each kind of thing that needs attention. */
  concerns: 100,
  stepSeconds: 5,
  /** Of the senders, and of the readers, that one flow names. */
  parties: 8,
} as const;

const fewer = Type.Optional(Type.Integer({ minimum: 1, maximum: 100, description: '25 unless given' }));

export const Concern = Type.Object({
  channel: Type.String(),
  member: Type.Optional(Type.String({ description: 'The subscriber, if it concerns a subscription' })),
  count: Type.Optional(Count),
  since: Type.Optional(Time),
  detail: Type.Optional(Type.String()),
});
export type Concern = Static<typeof Concern>;

const Concerns = Type.Object({
  total: Type.Integer({ description: 'The sum of all counts; what has none counts once' }),
  items: Type.Array(Concern, { description: `The oldest ${overviewLimits.concerns}` }),
});
export type Concerns = Static<typeof Concerns>;

export const Attention = Type.Object({
  at: Time,
  held: Concerns,
  deadLetters: Concerns,
  routerDeadLetters: Concerns,
  backlogs: Type.With(Concerns, { description: 'Subscriptions that have undelivered messages' }),
  stalled: Type.With(Concerns, { description: "Backlogs older than their channel's stallAfterSeconds" }),
  failingWebhooks: Concerns,
  lapses: Type.With(Concerns, { description: 'Extensions that have lost a right which they need' }),
  requests: Type.Integer({ description: 'How many the caller has to decide' }),
});
export type Attention = Static<typeof Attention>;

export const RatesQuery = Input({
  seconds: Type.Optional(Type.Integer({ minimum: 10, maximum: 3600, description: '600 unless given' })),
});

export const Rates = Type.Object({
  steps: Type.Array(Type.Object({ at: Time, published: Count, held: Count, rejected: Count }), {
    description: `The verdicts in the ${overviewLimits.stepSeconds} seconds before each time, oldest first. A busy gateway gives fewer steps than asked for`,
  }),
});
export type Rates = Static<typeof Rates>;

export const FlowQuery = Input({
  after: paging.after,
  limit: fewer,
  member: Type.Optional(
    Type.With(Identifier, { description: 'Only channels that it owns or subscribes to' }),
  ),
  channel: Type.Optional(Type.With(Identifier, { description: 'Only this one' })),
});
export type FlowQuery = Static<typeof FlowQuery>;

const Parties = Type.Object({ total: Count, members: Type.Array(Type.String()) });
export type Parties = Static<typeof Parties>;

export const Flow = Type.Object({
  channel: Type.String(),
  owner: Type.String(),
  senders: Type.With(Parties, {
    description: 'Those who may write. The owner always may, and is left out of a collecting channel',
  }),
  readers: Parties,
  copies: Type.Array(Type.Object({ from: Type.String(), to: Type.String(), extension: Type.String() }), {
    description: 'What the extensions of this channel carry between channels',
  }),
});
export type Flow = Static<typeof Flow>;

export const MessageQuery = Input({
  after: paging.after,
  limit: fewer,
  correlationId: Type.Optional(Identifier),
  sender: Type.Optional(Identifier),
  type: Type.Optional(Identifier),
  channel: Type.Optional(Identifier),
  since: Type.Optional(
    Type.With(Identifier, { description: 'An RFC 3339 time; first recorded at or after it' }),
  ),
  until: Type.Optional(Type.With(Identifier, { description: 'An RFC 3339 time; first recorded before it' })),
});
export type MessageQuery = Static<typeof MessageQuery>;

export const FoundMessage = Type.Object({
  ...Type.Pick(Description, ['id', 'channel', 'sender', 'sentAt', 'type', 'correlationId']).properties,
  status: Tracking.properties.status,
  isCopy: Type.Boolean({ description: 'An extension has brought it from another channel' }),
  recipients: Type.Array(Type.Object({ status: RecipientStatus, count: Count })),
});
export type FoundMessage = Static<typeof FoundMessage>;

export const FoundMessages = Type.Object({
  items: Type.Array(FoundMessage),
  next: Nullable(
    Type.String({ description: 'Pass it as `after` to search further back, also if `items` is empty' }),
  ),
});
export type FoundMessages = Static<typeof FoundMessages>;
