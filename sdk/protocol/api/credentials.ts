import Type, { type Static } from 'typebox';
import { Input, Name, Nullable, Time } from './common.js';

const day = 86_400;

const Label = Type.String({ ...Name, description: 'What it is for, such as the name of the application' });
const Lifetime = Type.Integer({ minimum: 1, maximum: 730 * day, description: 'A year unless given' });

/** A way to authenticate as a member without its password. */
export const Credential = Type.Object({
  id: Type.String(),
  member: Type.String(),
  kind: Type.Enum(['api-key', 'certificate', 'oidc']),
  name: Type.String(),
  identifier: Type.String({
    description: "A key's first characters, a certificate's SHA-256 fingerprint, or a token's subject",
  }),
  status: Type.Enum(['active', 'expired', 'revoked']),
  issuedBy: Type.String(),
  issuedAt: Time,
  expiresAt: Nullable(Time),
  lastUsedAt: Nullable(Type.String({ ...Time, description: 'Up to a minute behind' })),
});
export type Credential = Static<typeof Credential>;

export const IssuedKey = Type.Object({
  ...Credential.properties,
  key: Type.String({ description: 'Shown only this once' }),
});
export type IssuedKey = Static<typeof IssuedKey>;

export const NewApiKey = Input({ name: Label, expiresInSeconds: Type.Optional(Lifetime) });
export type NewApiKey = Static<typeof NewApiKey>;

export const KeyRotation = Input({
  overlapSeconds: Type.Optional(
    Type.Integer({
      minimum: 0,
      maximum: 90 * day,
      description: 'How long the old key goes on working; a week unless given',
    }),
  ),
  expiresInSeconds: Type.Optional(Lifetime),
});
export type KeyRotation = Static<typeof KeyRotation>;

export const NewCertificate = Input({
  name: Label,
  certificate: Type.String({ format: 'text', maxLength: 32_768, description: 'PEM, without its key' }),
  signature: Type.String({
    format: 'text',
    maxLength: 8192,
    description: "The text `Quayside certificate of MEMBER`, signed with the certificate's key, in base64",
  }),
});
export type NewCertificate = Static<typeof NewCertificate>;

export const NewSubject = Input({
  name: Label,
  token: Type.String({
    format: 'text',
    maxLength: 16_384,
    description: "One of the subject's tokens that has not expired. Only its claim `sub` is kept",
  }),
});
export type NewSubject = Static<typeof NewSubject>;

export const Deputy = Type.Object({ channel: Type.String(), member: Type.String() });
export type Deputy = Static<typeof Deputy>;

export interface CredentialsNotices {
  'quayside.credential.issued': Credential;
  'quayside.credential.revoked': Credential & { by: string };
  'quayside.credential.expiring': Credential;
  /** `at` is a gateway's address, or the channel of the webhook that shows the certificate. */
  'quayside.certificate.expiring': { use: 'gateway' | 'webhook'; at: string; expiresAt: string };
  'quayside.member.role-changed': { role: string; by: string };
  'quayside.deputy.appointed': { channel: string; by: string };
}
