import Type, { type Static } from 'typebox';
import { Right } from './channels.js';
import { Nullable, Time } from './common.js';
import { Invitation } from './members.js';

export const RequestStatus = Type.Enum(['pending', 'approved', 'rejected', 'withdrawn']);
export type RequestStatus = Static<typeof RequestStatus>;

/** Something that a member or visitor asked for, and that an owner or administrator decides. */
export const Request = Type.Object({
  id: Type.String(),
  kind: Type.Enum(['registration', 'channel', 'subscription']),
  status: RequestStatus,
  /** Who asks, or the name that a visitor would like to have. */
  member: Type.String(),
  channel: Nullable(Type.String()),
  right: Nullable(Right),
  note: Nullable(Type.String()),
  reason: Nullable(Type.String()),
  askedAt: Time,
  decidedAt: Nullable(Time),
});
export type Request = Static<typeof Request>;

export const DecidedRequest = Type.Object({ ...Request.properties, ...Type.Partial(Invitation).properties });
export type DecidedRequest = Static<typeof DecidedRequest>;
