import Type, { type Static } from 'typebox';
import { KiB } from '../limits.js';
import type { Range } from '../ranges.js';
import { Count, Identifier, Input, Nullable, paging, Time } from './common.js';

export const longestTimeoutSeconds = 300;
export const largestBatch = 100;

const Format = Type.Enum(
  ['raw', 'cloudevents-binary', 'cloudevents-structured', 'cloudevents-batch', 'soap'],
  {
    description: 'raw, unless given: the body as it was sent, with the envelope in Quayside-* headers',
  },
);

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

const SoapSettings = Input({
  version: Type.Optional(Type.Enum(['1.1', '1.2'], { description: '1.1 unless given' })),
  action: Type.Optional(
    Type.String({ format: 'text', maxLength: 2000, description: "The message's type unless given" }),
  ),
  addressing: Type.Optional(Type.Boolean({ description: 'Send the headers of WS-Addressing' })),
  reliable: Type.Optional(
    Type.Boolean({ description: 'Use WS-ReliableMessaging, and with it WS-Addressing' }),
  ),
});
export type SoapSettings = Static<typeof SoapSettings>;

const LoginScheme = Type.Enum(['basic', 'username-token'], {
  description: "HTTP Basic unless given; or, for the format soap, WS-Security's UsernameToken",
});

const Login = Input({
  username: Type.String({ format: 'text', minLength: 1, maxLength: 256 }),
  password: Type.String({ format: 'text', minLength: 1, maxLength: KiB }),
  scheme: Type.Optional(LoginScheme),
});
export type Login = Static<typeof Login>;

export const WebhookSettings = Input({
  url: Type.Optional(Type.String({ format: 'text', maxLength: 2000, description: 'Required at first' })),
  format: Type.Optional(Format),
  timeoutSeconds: Type.Optional(
    Type.Number({ minimum: 0.1, maximum: longestTimeoutSeconds, description: '30 unless given' }),
  ),
  maxBatch: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: largestBatch,
      description: `The most events in a cloudevents-batch; ${largestBatch} unless given`,
    }),
  ),
  secret: Type.Optional(Secret),
  bearerToken: removable('Sent as Authorization: Bearer', 8 * KiB),
  login: Type.Optional(Nullable(Login)),
  soap: Type.Optional(SoapSettings),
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
  maxBatch: Type.Optional(Count),
  hasBearerToken: Type.Boolean(),
  login: Type.Optional(Type.Object({ username: Type.String(), scheme: LoginScheme })),
  soap: Type.Optional(SoapSettings),
  caCertificates: Type.Array(Certificate),
  clientCertificate: Nullable(Certificate),
  failures: Type.Integer({ description: 'How many attempts in a row have not got through' }),
  failingSince: Nullable(Time),
  retryAt: Nullable(Time),
  isGone: Type.Boolean({ description: 'It has answered 410, and is not called until it is set again' }),
  lastAttempt: Nullable(WebhookAttempt),
  secret: Type.Optional(Type.String({ description: 'Only in the answer to the call that generated it' })),
});
export type Webhook = Static<typeof Webhook>;

export interface WebhooksNotices {
  /** `missing` has the first ranges of message numbers that had not come when a WS-ReliableMessaging sequence ended. */
  'quayside.sequence.incomplete': { channel: string; sequence: string; missing: Range[] };
  'quayside.webhook.failing': { channel: string; failures: number; failingSince: string; error: string };
}
