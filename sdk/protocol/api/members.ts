import Type, { type Static } from 'typebox';
import { Identifier, Input, Name, Nullable, Text, Time } from './common.js';

export const shortestPassword = 12;

export const NewPassword = Type.String({ format: 'text', minLength: shortestPassword, maxLength: 1024 });
const GivenPassword = Type.String({ format: 'text', maxLength: 1024 });
const Quota = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const Rate = Type.Integer({ minimum: 1, maximum: 1_000_000_000 });

export const Credentials = Input({
  name: Identifier,
  password: GivenPassword,
  actingAs: Type.Optional(Type.String({ ...Identifier, description: 'An alliance that the member is in' })),
});
export type Credentials = Static<typeof Credentials>;

export const Exchange = Input({ actingAs: Credentials.properties.actingAs });

export const Session = Type.Object({ token: Type.String(), expiresAt: Time });
export type Session = Static<typeof Session>;

export const Quotas = Type.Object({ channels: Quota, messagesPerSecond: Rate, storageBytes: Quota });
export type Quotas = Static<typeof Quotas>;

export const roles = ['user', 'administrator', 'auditor'] as const;
export const Role = Type.Enum([...roles]);
export type Role = Static<typeof Role>;

export const RoleChange = Input({ role: Role });

export const Member = Type.Object({
  name: Type.String(),
  role: Type.Enum([...roles, 'alliance']),
  status: Type.Enum(['invited', 'active']),
  registeredAt: Time,
  /** Shown to the member itself and to administrators. */
  quotas: Type.Optional(Quotas),
});
export type Member = Static<typeof Member>;

export const OwnMember = Type.Object({
  ...Member.properties,
  actingMember: Type.Optional(
    Type.String({ description: 'Who acts, if the session is that of an alliance' }),
  ),
});

const newcomer = { name: Name, password: Type.Optional(NewPassword) };

export const NewMember = Input({ ...newcomer, role: Type.Optional(Role) });
export type NewMember = Static<typeof NewMember>;

export const Invitation = Type.Object({ invitation: Type.String(), invitationExpiresAt: Time });
export type Invitation = Static<typeof Invitation>;

export const RegisteredMember = Type.Object({ ...Member.properties, ...Type.Partial(Invitation).properties });
export type RegisteredMember = Static<typeof RegisteredMember>;

/** Null returns a quota to the policy's. */
export const QuotaChange = Input({
  channels: Type.Optional(Nullable(Quota)),
  messagesPerSecond: Type.Optional(Nullable(Rate)),
  storageBytes: Type.Optional(Nullable(Quota)),
});
export type QuotaChange = Static<typeof QuotaChange>;

export const InvitationAcceptance = Input({ invitation: Identifier, password: NewPassword });

export const PasswordChange = Input({
  currentPassword: GivenPassword,
  password: NewPassword,
  keepCredentials: Type.Optional(
    Type.Boolean({
      default: false,
      description:
        'Let API keys, certificates and OIDC subjects go on working. Only if nobody else knew the old password',
    }),
  ),
});

export const RegistrationRequest = Input({ ...newcomer, note: Type.Optional(Text) });
export type RegistrationRequest = Static<typeof RegistrationRequest>;

export const Policy = Type.Object({
  channelApproval: Type.Boolean({ description: 'Whether an administrator must approve each new channel' }),
  quotas: Quotas,
});
export type Policy = Static<typeof Policy>;

export const PolicyChange = Input({
  channelApproval: Type.Optional(Type.Boolean()),
  quotas: Type.Optional(Input(Type.Partial(Quotas).properties)),
});
export type PolicyChange = Static<typeof PolicyChange>;
