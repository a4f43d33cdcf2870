import Type, { type Static } from 'typebox';
import { limits } from '../limits.js';
import { Count, Identifier, Input, Nullable, paging, Text, Time } from './common.js';
import { Description, Tracking } from './messages.js';

const verdicts = [...Tracking.properties.status.enum, 'approved', 'repeat'] as const;
const interventions = ['erased', 'aged', 'legal-hold-placed', 'legal-hold-lifted'] as const;
const AuditStatus = Type.Enum([...verdicts, ...interventions]);
const Outcome = Type.Enum(['succeeded', 'failed', 'unknown']);

const filter = Type.Optional(Identifier);
const period = {
  since: Type.Optional(Type.With(Identifier, { description: 'An RFC 3339 time; recorded at or after it' })),
  until: Type.Optional(Type.With(Identifier, { description: 'An RFC 3339 time; recorded before it' })),
};

export const AuditQuery = Input({
  ...paging,
  ...period,
  id: filter,
  correlationId: filter,
  sender: filter,
  type: filter,
  status: Type.Optional(AuditStatus),
});
export type AuditQuery = Static<typeof AuditQuery>;

const AuditedBody = Type.Object({
  size: Count,
  sha256: Type.String(),
  state: Type.Enum(['kept', 'not-kept', 'erased', 'aged']),
});
export type AuditedBody = Static<typeof AuditedBody>;

const place = {
  position: Type.Integer({
    description: 'That of its record in the trail. Messages that travelled together share one',
  }),
  at: Time,
};

/** A verdict on one message, with its description; or an erasure or a legal hold. */
export const AuditEntry = Type.Object({
  ...place,
  status: AuditStatus,
  ...Type.Partial(Description).properties,
  sequence: Type.Optional(Count),
  redriven: Type.Optional(Type.Boolean()),
  by: Type.Optional(Type.String()),
  moderator: Type.Optional(Type.String({ description: 'The owner or deputy who approved or rejected it' })),
  reason: Type.Optional(Type.String()),
  received: Type.Optional(AuditedBody),
  changed: Type.Optional(AuditedBody),
});
export type AuditEntry = Static<typeof AuditEntry>;

export const ActionQuery = Input({
  ...paging,
  ...period,
  member: filter,
  action: filter,
  channel: filter,
  outcome: Type.Optional(Outcome),
  newestFirst: Type.Optional(Type.Boolean()),
});
export type ActionQuery = Static<typeof ActionQuery>;

const Fields = Type.Record(Type.String(), Type.Unknown());

export const AuditedAction = Type.Object({
  ...place,
  action: Type.String({ description: 'The operationId of the route' }),
  startedAt: Time,
  member: Nullable(Type.String({ description: 'Who called or, at a login, claimed to' })),
  actingMember: Type.Optional(Type.String()),
  credential: Type.Optional(
    Type.String({ description: 'The id of the key, certificate or OIDC subject that was used' }),
  ),
  address: Type.String(),
  channel: Type.Optional(Type.String()),
  params: Fields,
  input: Fields,
  outcome: Outcome,
  code: Type.Optional(Type.String({ description: 'The error code of a failure' })),
  result: Type.Optional(Fields),
  omittedBefore: Type.Optional(Type.Integer({ description: "Strangers' calls that were only counted" })),
});
export type AuditedAction = Static<typeof AuditedAction>;

export const ExportQuery = Input({
  from: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: Number.MAX_SAFE_INTEGER,
      description: 'The first record; 1 unless given',
    }),
  ),
  bodies: Type.Optional(
    Type.Boolean({ description: 'False leaves out the bodies that the caller may read' }),
  ),
});
export type ExportQuery = Static<typeof ExportQuery>;

export const BodyQuery = Input({ form: Type.Optional(Type.Enum(['received', 'changed'])) });
export type BodyQuery = Static<typeof BodyQuery>;

export const Justification = Input({
  reason: Type.With(Text, { minLength: 1, maxLength: limits.reasonLength }),
});

export const LegalHold = Type.Object({
  by: Type.String(),
  byAdministrator: Type.Boolean(),
  reason: Type.String(),
  since: Time,
});
export type LegalHold = Static<typeof LegalHold>;

export const AuditTrail = Type.Object({
  trail: Type.String({ description: "Takes the place of the channel's name, also once that is destroyed" }),
  channel: Type.String(),
  destroyed: Type.Boolean(),
  records: Count,
  hold: Nullable(LegalHold),
});
export type AuditTrail = Static<typeof AuditTrail>;

export const AuditKeys = Type.Object({
  current: Type.String({ description: 'The Ed25519 public key that signs now, in base64url' }),
  earlier: Type.Array(Type.String(), { description: 'Those of earlier secret keys' }),
});
export type AuditKeys = Static<typeof AuditKeys>;
