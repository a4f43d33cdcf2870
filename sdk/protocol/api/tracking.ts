import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, Nullable, Time } from './common.js';
import { Recipient, RecipientStatus, Tracking } from './messages.js';

export const trackingLimits = {
  longestWaitSeconds: 366 * 86_400,
  conditionsPerMessage: 10,
  idsPerReceipt: 1000,
  messagesPerTimeline: 200,
};

const Expectation = Type.Enum(['acknowledgement', 'reply'], {
  description:
    "A reply is a later message with the same correlation id, or with the message's id if it has none",
});
const WithinSeconds = Type.Number({ minimum: 1, maximum: trackingLimits.longestWaitSeconds });

const terms = {
  expect: Expectation,
  from: Type.Optional(
    Type.Array(Identifier, {
      minItems: 1,
      maxItems: 100,
      description: 'Who counts; all recipients unless given',
    }),
  ),
  atLeast: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 100_000,
      description:
        'How many of them are needed; unless given, all for an acknowledgement and one for a reply',
    }),
  ),
  label: Type.Optional(Type.String({ ...Identifier, description: 'Comes back in the notice' })),
};

export const NewCondition = Input({
  ...terms,
  withinSeconds: Type.Optional(
    Type.Number({ ...WithinSeconds, description: 'From now; or give `deadline`' }),
  ),
  deadline: Type.Optional(Type.String({ ...Identifier, description: 'An RFC 3339 time with an offset' })),
});
export type NewCondition = Static<typeof NewCondition>;

export const ConditionRule = Input({
  type: Type.Optional(
    Type.String({ ...Identifier, description: 'Of the messages; all of them unless given' }),
  ),
  ...terms,
  withinSeconds: Type.Number({ ...WithinSeconds, description: 'From when the message is published' }),
  notify: Type.Optional(
    Type.Enum(['sender', 'owner'], { description: 'Who is told; the sender unless given' }),
  ),
});
export type ConditionRule = Static<typeof ConditionRule>;

export const TrackingSettings = Input({
  receipts: Type.Optional(
    Type.Boolean({ description: 'Senders get receipts for all messages, not only for those that ask' }),
  ),
  conditions: Type.Optional(
    Type.Array(ConditionRule, {
      maxItems: trackingLimits.conditionsPerMessage,
      description: 'Each published message gets a condition for each of these that matches its type',
    }),
  ),
});
export type TrackingSettings = Static<typeof TrackingSettings>;

export const ConditionStatus = Type.Enum(['open', 'met', 'overdue']);

export const Condition = Type.Object({
  id: Type.String(),
  messageId: Type.String(),
  channel: Type.String(),
  correlationId: Type.String({ description: 'The one that a reply must have' }),
  label: Nullable(Type.String()),
  expect: Expectation,
  atLeast: Nullable(Type.Integer({ description: 'Null until the recipients are known' })),
  deadline: Time,
  status: ConditionStatus,
  fulfilledBy: Type.Array(Type.String()),
  missing: Type.Array(Type.String()),
  endedAt: Nullable(Time),
});
export type Condition = Static<typeof Condition>;

export const TimelineEvent = Type.Object({
  at: Time,
  event: Type.Enum([
    ...new Set([
      'sent',
      'approved',
      'redriven',
      ...Tracking.properties.status.enum,
      ...RecipientStatus.enum,
    ] as const),
  ]),
  member: Type.Optional(Type.String({ description: 'The recipient, if the event concerns only one' })),
  by: Type.Optional(Type.String({ description: 'The extension or step that decided' })),
  reason: Type.Optional(Type.String()),
});
export type TimelineEvent = Static<typeof TimelineEvent>;

const TrackedRecipient = Type.Object({
  ...Recipient.properties,
  attempts: Type.Optional(Type.With(Count, { description: 'How many failed, while that is remembered' })),
  error: Type.Optional(Type.String({ description: "The last failure's text, for the subscriber only" })),
});

export const TrackedMessage = Type.Object({
  ...Tracking.properties,
  recipients: Type.Array(TrackedRecipient),
  type: Nullable(Type.String()),
  correlationId: Nullable(Type.String()),
  actingMember: Type.Optional(Type.String()),
  copyOf: Type.Optional(Type.Object({ id: Type.String(), channel: Type.String(), extension: Type.String() })),
  events: Type.Array(TimelineEvent),
});
export type TrackedMessage = Static<typeof TrackedMessage>;

export const Timeline = Type.Object({
  messages: Type.Array(TrackedMessage, { description: 'The original, then its copies, nearest first' }),
  truncated: Type.Boolean(),
});
export type Timeline = Static<typeof Timeline>;

export interface TrackingNotices {
  /** The recipient has acknowledged these messages. Unlike other notices, it names all that it counts. */
  'quayside.tracking.receipt': { channel: string; recipient: string; count: number; ids: string[] };
  'quayside.tracking.met': Condition;
  'quayside.tracking.overdue': Condition;
}
