import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, Name, Nullable, Text, Time } from './common.js';
import { Fields, Filter } from './filters.js';

export type { Filter };

export const Right = Type.Enum(['read', 'write', 'use']);
export type Right = Static<typeof Right>;

const Moderation = Type.Enum(['owner', 'none']);
const Positive = Type.Integer({ minimum: 1, maximum: 2_000_000_000 });

const settings = {
  description: Text,
  moderation: Moderation,
  allowUnread: Type.Boolean({ description: 'Publish a message even if nobody could read it' }),
  remindAfterSeconds: Type.Integer({
    ...Positive,
    description: 'How often the owner is reminded of held messages',
  }),
  stallAfterSeconds: Type.Integer({
    ...Positive,
    description: 'The age at which a backlog counts as stalled',
  }),
};
const someSettings = Type.Partial(Type.Object(settings)).properties;
const collecting = Type.Boolean({ description: 'Subscribers only write, and the owner alone reads' });

export const channelDefaults = {
  description: '',
  moderation: 'owner',
  allowUnread: false,
  remindAfterSeconds: 86_400,
  stallAfterSeconds: 3600,
} as const;

export const Channel = Type.Object({
  name: Type.String(),
  owner: Type.String(),
  predefined: Type.Boolean(),
  collecting,
  ...settings,
  createdAt: Time,
});
export type Channel = Static<typeof Channel>;

export const NewChannel = Input({ name: Name, collecting: Type.Optional(collecting), ...someSettings });
export type NewChannel = Static<typeof NewChannel>;

export const ChannelChange = Input({ owner: Type.Optional(Identifier), ...someSettings });
export type ChannelChange = Static<typeof ChannelChange>;

const terms = {
  right: Right,
  moderation: Type.Enum(['owner', 'none'], {
    description: '`none` is a standing approval for this subscriber',
  }),
  paused: Type.Boolean(),
  maxAttempts: Nullable(Positive),
  maxBacklog: Nullable(Positive),
  filter: Type.With(Nullable(Filter), { description: "The subscriber's own, which only it can set" }),
  imposedFilter: Type.With(Nullable(Filter), {
    description: "The owner's, which the subscriber cannot lift",
  }),
  fields: Nullable(Fields),
};

/** Of the terms that an owner sets. */
export const termDefaults = {
  moderation: 'owner',
  maxAttempts: null,
  maxBacklog: null,
  imposedFilter: null,
  fields: null,
} as const;

export const SubscriptionChange = Input(Type.Partial(Type.Object(terms)).properties);
export type SubscriptionChange = Static<typeof SubscriptionChange>;

export const Subscription = Type.Object({
  channel: Type.String(),
  member: Type.String(),
  ...terms,
  since: Time,
  through: Type.Optional(
    Type.Array(Type.String(), { description: 'The alliances through which the member reads, if any' }),
  ),
  direct: Type.Optional(
    Type.Boolean({ description: "Beside `through`: whether `right` is the member's own" }),
  ),
});
export type Subscription = Static<typeof Subscription>;

export const Backlog = Type.Object({
  messages: Count,
  oldestAgeSeconds: Nullable(Count),
  stalled: Type.Boolean(),
  /** The oldest undelivered message. Only the subscriber sees `error`. */
  blocking: Nullable(
    Type.Object({ id: Type.String(), sequence: Count, attempts: Count, error: Type.Optional(Type.String()) }),
  ),
});
export type Backlog = Static<typeof Backlog>;

export const SubscriptionStatus = Type.Object({ ...Subscription.properties, backlog: Backlog });
export type SubscriptionStatus = Static<typeof SubscriptionStatus>;

export const SubscriptionRequest = Input({ right: Type.Optional(Right), note: Type.Optional(Text) });
export type SubscriptionRequest = Static<typeof SubscriptionRequest>;
