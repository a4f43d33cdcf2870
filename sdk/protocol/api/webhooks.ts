import Type, { type Static } from 'typebox';
import { KiB } from '../limits.js';
import { Count, Identifier, Input, Nullable, paging, Time } from './common.js';

export const longestTimeoutSeconds = 300;

const Format = Type.Enum(['raw', 'cloudevents-binary', 'cloudevents-structured', 'cloudevents-batch'], {
  description: 'raw, unless given: the body as it was sent, with the envelope in Quayside-* headers',
});

const Secret = Type.String({
  format: 'text',
  maxLength: 200,
  description: 'whsec_ and 24 to 64 bytes in base64. Generated unless given',
});

function removable(
  description: string,
  maxLength: number,
): Type.TOptional<Type.TUnion<[Type.TString, Type.TNull]>> {
  return Type.Optional(Nullable(Type.String({ format: 'text', minLength: 1, maxLength, description })));
}

export const WebhookSettings = Input({
  url: Type.Optional(Type.String({ format: 'text', maxLength: 2000, description: 'Required at first' })),
  format: Type.Optional(Format),
  timeoutSeconds: Type.Optional(
    Type.Number({ minimum: 0.1, maximum: longestTimeoutSeconds, description: '30 unless given' }),
  ),
  secret: Type.Optional(Secret),
  bearerToken: removable('Sent as Authorization: Bearer', 8 * KiB),
  caCertificate: removable('PEM. Trusted in place of the public authorities', 64 * KiB),
  clientCertificate: removable('PEM, with any intermediate certificates. It may also hold the key', 64 * KiB),
  clientKey: removable('PEM, without a passphrase. Given together with clientCertificate', 64 * KiB),
});
export type WebhookSettings = Static<typeof WebhookSettings>;

export const SecretRotation = Input({
  secret: Type.Optional(Secret),
  overlapSeconds: Type.Optional(
    Type.Number({
      minimum: 0,
      maximum: 30 * 86_400,
      description: 'How much longer requests are also signed with earlier secrets; a day unless given',
    }),
  ),
});
export type SecretRotation = Static<typeof SecretRotation>;

export const WebhookAttempt = Type.Object({
  number: Count,
  messageIds: Type.Array(Type.String()),
  startedAt: Time,
  durationMs: Nullable(Count),
  status: Nullable(Type.Integer({ description: "The endpoint's HTTP status, if it answered" })),
  outcome: Type.Enum(['pending', 'acknowledged', 'rejected', 'failed', 'unavailable', 'interrupted']),
  error: Nullable(Type.String()),
});
export type WebhookAttempt = Static<typeof WebhookAttempt>;

export const AttemptSearch = Input({ ...paging, messageId: Type.Optional(Identifier) });

const Certificate = Type.Object({ subject: Type.String(), expiresAt: Time });

export const Webhook = Type.Object({
  channel: Type.String(),
  url: Type.String(),
  format: Format,
  timeoutSeconds: Type.Number(),
  hasBearerToken: Type.Boolean(),
  caCertificates: Type.Array(Certificate),
  clientCertificate: Nullable(Certificate),
  failures: Type.Integer({ description: 'How many attempts in a row have not got through' }),
  failingSince: Nullable(Time),
  retryAt: Nullable(Time),
  lastAttempt: Nullable(WebhookAttempt),
  secret: Type.Optional(Type.String({ description: 'Only in the answer to the call that generated it' })),
});
export type Webhook = Static<typeof Webhook>;

export interface WebhooksNotices {
  'quayside.webhook.failing': { channel: string; failures: number; failingSince: string; error: string };
}
