import Type, { type Static } from 'typebox';
import { Identifier, Input, Name, Text, Time } from './common.js';

export const allianceLimits = { founded: 10, allies: 100 };

export const NewAlliance = Input({
  name: Name,
  description: Type.Optional(Text),
  invite: Type.Optional(Type.Array(Identifier, { maxItems: allianceLimits.allies - 1 })),
});
export type NewAlliance = Static<typeof NewAlliance>;

export const Alliance = Type.Object({
  name: Type.String(),
  description: Type.String(),
  leader: Type.String({ description: 'The ally that invites, removes and dissolves; at first, the founder' }),
  allies: Type.Array(Type.String()),
  invited: Type.Optional(
    Type.Array(Type.String(), { description: 'Shown to allies, the invited and administrators' }),
  ),
  foundedAt: Time,
});
export type Alliance = Static<typeof Alliance>;

export interface AlliancesNotices {
  'quayside.alliance.invited': { alliance: string; by: string };
  /** The member declined, or the invitation was withdrawn. */
  'quayside.alliance.invitation-ended': { alliance: string; member: string; by: string };
  'quayside.alliance.joined': { alliance: string; member: string };
  'quayside.alliance.left': { alliance: string; member: string; by: string; leader: string };
  'quayside.alliance.dissolved': { alliance: string; by: string };
  /** To the owner of a channel on which the alliance has a right. No allies are left once it is dissolved. */
  'quayside.alliance.changed': { alliance: string; channel: string; allies: string[] };
}
