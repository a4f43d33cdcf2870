import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, Name, Nullable, paging, Time } from './common.js';
import { DryRun } from './extensions.js';
import { body, Description, Sent } from './messages.js';
import { Webhook, WebhookSettings } from './webhooks.js';

export const routerLimits = {
  services: 1000,
  rulesPerService: 1000,
  /** Of the rules that one explanation lists. */
  explainedRules: 2000,
  /** The journal keeps a message's attachments for 30 days, and a dead letter must not outlast them. */
  deadLetterDays: 28,
} as const;

export const TypePattern = Type.With(Identifier, {
  description: 'A type; `benefit.*` for all that begin with `benefit.`; or `*` for any message',
});

const Reach = Type.Enum(['mailbox', 'webhook'], {
  description: 'Whether it receives from its mailbox, which is the default, or has set a webhook on that',
});

export const Announcement = Input({
  rules: Type.Array(
    Input({
      name: Type.Optional(
        Type.With(Name, { description: 'For the record; `rule 1` and so on unless given' }),
      ),
      type: Type.Optional(TypePattern),
      when: Type.Optional(
        Type.String({ format: 'text', minLength: 1, maxLength: 1000, description: 'A condition in CEL' }),
      ),
      synchronous: Type.Optional(Type.Boolean({ description: "The announcement's unless given" })),
    }),
    { maxItems: routerLimits.rulesPerService, description: "They replace all of the service's earlier ones" },
  ),
  synchronous: Type.Optional(
    Type.Boolean({ description: 'While it is down, a synchronous request fails at once, and does not wait' }),
  ),
  reach: Type.Optional(Reach),
  namespaces: Type.Optional(
    Type.Record(Type.String(), Identifier, { propertyNames: Identifier, maxProperties: 32 }),
  ),
});
export type Announcement = Static<typeof Announcement>;

/** An announcement as the gateway takes it in one call, which keeps `webhook` out of the message. */
export const FullAnnouncement = Input({
  ...Type.Omit(Announcement, ['reach']).properties,
  webhook: Type.Optional(Nullable(WebhookSettings)),
});

export const AnnouncementSent = Type.Object({ ...Sent.properties, webhook: Type.Optional(Webhook) });

export const RoutedService = Type.Object({
  service: Type.String(),
  announcedAt: Time,
  reach: Reach,
  hasWebhook: Type.Boolean({
    description: 'Whether its mailbox has one now. If not, messages wait to be received',
  }),
  rules: Type.Array(
    Type.Object({
      name: Type.String(),
      type: Type.String(),
      when: Type.Optional(Type.String()),
      synchronous: Type.Boolean(),
      lapse: Nullable(Type.String({ description: 'Why it is not in force' })),
    }),
  ),
});
export type RoutedService = Static<typeof RoutedService>;

const Destination = Type.Object({ service: Type.String(), rule: Type.String() });
type Destination = Static<typeof Destination>;

/** What the router says of a message, in `marks.router`. */
export interface RouterMark {
  to: Destination[];
  /** Why it went to no service, or perhaps not to all that it is for. */
  deadLetter?: string;
  /** The dead letter is kept, to be routed again. A synchronous request is not: its sender will have stopped waiting. */
  kept?: true;
}

export const RoutingSample = DryRun.properties.message;
export type RoutingSample = Static<typeof RoutingSample>;

export const RoutingExplanation = Type.Object({
  to: Type.Array(Destination),
  deadLetter: Nullable(Type.String({ description: 'The reason, if it would be one' })),
  rules: Type.Array(
    Type.Object({
      ...Destination.properties,
      matches: Type.Boolean(),
      reason: Type.Optional(Type.String({ description: 'Why it does not' })),
    }),
  ),
  truncated: Type.Boolean({ description: 'Some rules for other types are left out' }),
});
export type RoutingExplanation = Static<typeof RoutingExplanation>;

export const RoutingQuery = Input({
  ...paging,
  id: Type.Optional(Identifier),
  correlationId: Type.Optional(Identifier),
  service: Type.Optional(Identifier),
});
export type RoutingQuery = Static<typeof RoutingQuery>;

/** One thing that the router did with one message. */
export const Routing = Type.Object({
  ...Type.Pick(Description, ['id', 'sender', 'type', 'correlationId']).properties,
  at: Time,
  status: Type.Enum(['routed', 'dead-lettered', 'discarded', 'expired']),
  service: Nullable(Type.String()),
  rule: Nullable(Type.String()),
  reason: Nullable(Type.String()),
});
export type Routing = Static<typeof Routing>;

export const RouterDeadLetter = Type.Object({
  ...Description.properties,
  size: Count,
  reason: Type.String(),
  routedTo: Type.Array(Type.String(), { description: 'Services that have it already' }),
  deadLetteredAt: Time,
  keptUntil: Time,
});
export type RouterDeadLetter = Static<typeof RouterDeadLetter>;

export const RouterDeadLetterWithBody = Type.Object({ ...RouterDeadLetter.properties, ...body });

export const Rerouted = Type.Object({
  count: Type.Integer({ description: 'How many have been routed' }),
  remaining: Type.Integer({ description: 'How many of those selected are still dead letters' }),
});
export type Rerouted = Static<typeof Rerouted>;

export interface RouterNotices {
  'quayside.router.dead-lettered': { channel: string; id: string; sender: string; reason: string };
  'quayside.router.paused': { channel: string; service: string; until: string; reason: string };
}
