/* The file of export, diff and apply, which docs/cli.md describes. Its fields are those of the API. */
import Type, { type Static } from 'typebox';
import { NewChannel, Right, SubscriptionChange } from '../../sdk/protocol/api/channels.js';
import { Identifier, Input } from '../../sdk/protocol/api/common.js';
import { NewMember, PolicyChange, QuotaChange } from '../../sdk/protocol/api/members.js';
import type { Path } from './yaml-file.js';
import type { Mapping } from './yaml-values.js';

/** By name. Each entry is checked by itself. */
const Section = Type.Optional(Type.Unsafe<Mapping | null>({ type: ['object', 'null'] }));

export const Sections = Input({
  policy: Type.Optional(PolicyChange),
  members: Section,
  resources: Section,
  channels: Section,
});

export const MemberFields = Input({
  role: NewMember.properties.role,
  quotas: Type.Optional(QuotaChange),
  extensions: Section,
});

export const ResourceFields = Input({
  owner: Type.Optional(Identifier),
  file: Type.Optional(Type.String()),
  folder: Type.Optional(Type.String()),
  entry: Type.Optional(Identifier),
});

export const ChannelFields = Input({
  ...Type.Omit(NewChannel, ['name']).properties,
  owner: Type.Optional(Identifier),
  deputies: Type.Optional(Type.Array(Identifier)),
  rights: Section,
  extensions: Section,
});

/** The owner's terms. Pausing and the subscriber's own filter are not configuration. */
export const Terms = Input({
  ...Type.Omit(SubscriptionChange, ['right', 'paused', 'filter']).properties,
  right: Right,
});

/** One entry of a section. */
export type Entry<Fields> = Fields & { name: string; path: Path };

export type DeclaredExtension = Entry<{ settings: Mapping }>;
export type DeclaredRight = Entry<{ terms: Static<typeof Terms> }>;
export type DeclaredResource = Entry<Static<typeof ResourceFields>>;
export type DeclaredMember = Entry<
  Omit<Static<typeof MemberFields>, 'extensions'> & { extensions?: DeclaredExtension[] }
>;
export type DeclaredChannel = Entry<{
  owner?: string;
  collecting?: boolean;
  settings: Omit<NewChannel, 'name' | 'collecting'>;
  deputies?: string[];
  rights?: DeclaredRight[];
  extensions?: DeclaredExtension[];
}>;

/** A section that the file leaves out is undefined, and is not looked after at all. */
export interface Declaration {
  policy?: PolicyChange;
  members?: DeclaredMember[];
  resources?: DeclaredResource[];
  channels?: DeclaredChannel[];
}
