import Type, { type Static } from 'typebox';
import type { Marks } from '../header.js';
import { Count, Identifier, Input, Nullable, Text, Time } from './common.js';

const file = { name: Type.String(), contentType: Type.String(), size: Count, sha256: Type.String() };

export const Upload = Type.Object({ id: Type.String(), ...file });

export const AttachmentDescription = Type.Object({ index: Count, ...file });
export type AttachmentDescription = Static<typeof AttachmentDescription>;

const description = {
  id: Type.String(),
  channel: Type.String(),
  sender: Type.String(),
  sentAt: Time,
  expiresAt: Nullable(Time),
  type: Nullable(Type.String()),
  correlationId: Nullable(Type.String()),
  orderingKey: Nullable(Type.String()),
  headers: Type.Record(Type.String(), Type.String()),
  contentType: Type.String(),
  attachments: Type.Array(AttachmentDescription),
  priority: Type.Optional(Count),
  deliverAt: Type.Optional(Time),
  signature: Type.Optional(Type.String()),
  traceparent: Type.Optional(Type.String({ description: "The sender's W3C trace context" })),
  tracestate: Type.Optional(Type.String()),
  request: Type.Optional(
    Type.Object(
      {
        id: Type.String({
          description: 'The id that the requester knows, which a forwarded copy does not have',
        }),
        synchronous: Type.Boolean({ description: 'Whether the requester waits, until `expiresAt`' }),
        replyTo: Type.Optional(Type.String({ description: 'The channel that replies go to' })),
      },
      { description: 'Present if the sender wants a reply' },
    ),
  ),
  reply: Type.Optional(
    Type.Object(
      { to: Type.String(), isError: Type.Boolean(), isInterim: Type.Boolean() },
      { description: 'Present if a recipient of the message `to`, or the gateway, answers it with this one' },
    ),
  ),
  marks: Type.Optional(
    Type.Unsafe<Marks>({
      type: 'object',
      description: 'What the gateway and its extensions say of the message',
    }),
  ),
};

export const Description = Type.Object(description);
export type Description = Static<typeof Description>;

export const body = {
  body: Type.Optional(Type.String()),
  bodyBase64: Type.Optional(
    Type.String({ description: 'In place of `body` when asked for, or if it is not UTF-8' }),
  ),
};
export interface JsonBody {
  body?: string;
  bodyBase64?: string;
}

export const Envelope = Type.Object({
  ...description,
  sequence: Count,
  attempt: Count,
  redelivered: Type.Boolean(),
  redriven: Type.Boolean(),
});
export type Envelope = Static<typeof Envelope>;

export const Sent = Type.Object({
  id: Type.String(),
  status: Type.Enum(['published', 'held', 'scheduled', 'queued', 'relayed']),
  sequence: Type.Optional(Count),
  recipients: Type.Optional(Type.Integer({ description: 'How many readers get it' })),
});
export type Sent = Static<typeof Sent>;

export const WaitSeconds = Type.Optional(Type.Number({ minimum: 0, maximum: 60 }));
const LeaseSeconds = Type.Optional(
  Type.Number({ minimum: 1, maximum: 43_200, description: '30 unless given' }),
);
export const Base64 = Type.Optional(Type.Boolean());

export const ReceiveRequest = Input({
  max: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: '10 unless given' })),
  waitSeconds: WaitSeconds,
  leaseSeconds: LeaseSeconds,
  base64: Base64,
  format: Type.Optional(
    Type.Enum(['envelope', 'cloudevents'], {
      description: 'cloudevents answers with a batch of CloudEvents',
    }),
  ),
});

export const ReceivedMessage = Type.Object({
  ...Envelope.properties,
  ...body,
  receipt: Type.String(),
  leaseExpiresAt: Time,
});
export type ReceivedMessage = Static<typeof ReceivedMessage>;

const Ids = Type.Array(Identifier, { minItems: 1, maxItems: 1000 });

export const Receipts = Input({
  receipts: Type.Array(Identifier, { maxItems: 1000 }),
  reason: Type.Optional(Text),
  leaseSeconds: LeaseSeconds,
});

export const HeldMessage = Type.Object({
  ...description,
  size: Count,
  heldBy: Type.Optional(Type.String({ description: 'The extension that held it, or failed on it' })),
  reason: Type.Optional(Type.String()),
});
export type HeldMessage = Static<typeof HeldMessage>;

export const HeldMessageWithBody = Type.Object({ ...HeldMessage.properties, ...body });

/** Names its messages, or takes all of them; the latter must be said, so that it never happens by omission. */
const selection = {
  ids: Type.Optional(Ids),
  all: Type.Optional(Type.Literal(true)),
  reason: Type.Optional(Text),
};

export const HeldSelection = Input({ ...selection, sender: Type.Optional(Identifier) });
export type HeldSelection = Static<typeof HeldSelection>;

export const DeadLetterSelection = Input(selection);
export type DeadLetterSelection = Static<typeof DeadLetterSelection>;

export const Affected = Type.Object({ count: Count });
export type Affected = Static<typeof Affected>;

export const RecipientStatus = Type.Enum([
  'pending',
  'delivered',
  'acknowledged',
  'dead-lettered',
  'discarded',
  'expired',
  'withdrawn',
  'lost',
  'filtered',
]);
export type RecipientStatus = Static<typeof RecipientStatus>;

export const Recipient = Type.Object({
  member: Type.String(),
  status: RecipientStatus,
  reason: Type.Optional(Type.String()),
});
export type Recipient = Static<typeof Recipient>;

export const Tracking = Type.Object({
  id: Type.String(),
  channel: Type.String(),
  sender: Type.String(),
  sentAt: Time,
  status: Type.Enum([
    'published',
    'held',
    'scheduled',
    'rejected',
    'withdrawn',
    'expired',
    'absorbed',
    'relayed',
  ]),
  sequence: Type.Optional(Count),
  rejectedBy: Type.Optional(Type.String()),
  reason: Type.Optional(Type.String()),
  recipients: Type.Array(Recipient),
});
export type Tracking = Static<typeof Tracking>;

export const DeadLetter = Type.Object({
  ...description,
  sequence: Count,
  size: Count,
  attempts: Count,
  reason: Type.String(),
  /** The last failure's text, for the subscriber only. */
  error: Type.Optional(Type.String()),
  deadLetteredAt: Time,
});
export type DeadLetter = Static<typeof DeadLetter>;

export const DeadLetterWithBody = Type.Object({ ...DeadLetter.properties, ...body });

export const ReplyMessage = Type.Object({ ...description, ...body });
export type ReplyMessage = Static<typeof ReplyMessage>;

export const GatheredReplies = Type.Object({
  replies: Type.Array(ReplyMessage),
  errors: Type.Array(
    Type.Object({ code: Type.String(), detail: Type.String(), recipient: Type.Optional(Type.String()) }),
    { description: 'Of those that answered with an error, or will never get the request' },
  ),
  silent: Type.Array(Type.String(), { description: 'The readers that had said nothing by the deadline' }),
});
export type GatheredReplies = Static<typeof GatheredReplies>;
