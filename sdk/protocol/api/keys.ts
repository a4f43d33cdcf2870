import Type, { type Static } from 'typebox';
import { Input, Nullable, Time } from './common.js';

export const KeyUse = Type.Enum(['signing', 'encryption']);
export type KeyUse = Static<typeof KeyUse>;

/** A type, not an interface, so that it passes for the JSON Web Key of any library. */
export type PublicJwk = { kty: string; crv?: string; x?: string; y?: string; n?: string; e?: string };

const publicKey = {
  id: Type.String({ description: 'Its SHA-256 thumbprint (RFC 7638), and the `kid` in a JWS or JWE' }),
  jwk: Type.Unsafe<PublicJwk>({ type: 'object' }),
};

export const MemberKey = Type.Object({
  ...publicKey,
  use: KeyUse,
  status: Type.Enum(['active', 'retired', 'revoked']),
  registeredAt: Time,
  /** When it ceased to be active. */
  endedAt: Nullable(Time),
  reason: Type.Optional(Type.String()),
});
/** A public key that a member has registered. */
export type MemberKey = Static<typeof MemberKey>;

export const NewKey = Input({
  key: Type.Union(
    [Type.String({ format: 'text', maxLength: 32_768 }), Type.Unsafe<object>({ type: 'object' })],
    { description: 'A public key: a JWK, or the text of a JWK, a PEM key or a PEM certificate' },
  ),
  use: Type.Optional(KeyUse),
});
export type NewKey = Static<typeof NewKey>;

export const RecipientKey = Type.Object({ ...publicKey, member: Type.String() });
export type RecipientKey = Static<typeof RecipientKey>;

/** What the caller must know to sign and encrypt a message to one channel. */
export const ChannelKeys = Type.Object({
  channel: Type.String({ description: 'Its name as registered, which a signature must have' }),
  encrypted: Type.Boolean({ description: 'Whether it refuses plaintext' }),
  recipients: Type.Array(RecipientKey, { description: 'The keys to encrypt for' }),
  obstacle: Nullable(Type.String({ description: 'Why nothing can be encrypted for it at present' })),
  signingKeys: Type.Array(Type.String(), {
    description: "The ids of the caller's active ones, newest first",
  }),
});
export type ChannelKeys = Static<typeof ChannelKeys>;
