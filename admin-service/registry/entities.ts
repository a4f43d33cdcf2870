import { EntitySchema, type EntitySchemaColumnOptions } from 'typeorm';
import type { NewChannel, Right } from '../../sdk/protocol/api/channels.js';
import type * as api from '../../sdk/protocol/api/credentials.js';
import type { Filter } from '../../sdk/protocol/api/filters.js';
import type { MemberKey } from '../../sdk/protocol/api/keys.js';
import type { Policy, Quotas, Role } from '../../sdk/protocol/api/members.js';
import type { Request, RequestStatus } from '../../sdk/protocol/api/requests.js';

export interface RegistryState {
  id: number;
  /** Keeps the queues of two installations apart on one RabbitMQ. */
  installation: string;
  /** Goes into the ids that are derived from a body, and is shown to nobody. */
  idSalt: string;
  incarnation: number;
  version: number;
  policy: Policy;
}

/** What views follow. `version` is the registry's at the row's last change. */
export interface Versioned {
  id: number;
  version: number;
  createdAt: Date;
  endedAt: Date | null;
}

export interface Member extends Versioned {
  name: string;
  key: string;
  role: Role | 'alliance' | 'visitor' | 'system';
  passwordHash: string | null;
  invitationHash: string | null;
  invitationExpiresAt: Date | null;
  quotas: Partial<Quotas>;
  keys: MemberKey[];
}

export interface Channel extends Versioned, Required<NewChannel> {
  key: string;
  kind: 'ordinary' | 'mailbox' | 'administration' | 'visitor';
  ownerId: number;
  deputyIds: number[];
}

/** It ends by being revoked. */
export interface Credential extends Versioned, Pick<api.Credential, 'kind' | 'name' | 'identifier'> {
  memberId: number;
  /** Finds it from what a caller shows; for a key, that is its hash. */
  lookup: string;
  issuerId: number;
  expiresAt: Date | null;
  /** Whether it was rotated, so that its expiry needs no warning. */
  isReplaced: boolean;
  /** Changes without a new version, so a view's is out of date. */
  lastUsedAt: Date | null;
}

export interface Subscription extends Versioned {
  channelId: number;
  memberId: number;
  right: Right;
  moderation: 'owner' | 'none';
  paused: boolean;
  maxAttempts: number | null;
  maxBacklog: number | null;
  filter: Filter | null;
  imposedFilter: Filter | null;
  fields: string[] | null;
  /** Set while the member reads, by its right or through an alliance. An alliance itself never does. */
  readerId: number | null;
  /** False if the member has no right of its own, and reads only through alliances. */
  isDirect: boolean;
  /** The alliances whose right to read the member shares. */
  through: number[];
}

export interface Alliance {
  /** The alliance's own row among the members. */
  memberId: number;
  founderId: number;
  leaderId: number;
  description: string;
}

export interface Ally {
  id: number;
  allianceId: number;
  memberId: number;
  /** Null while the member is only invited. */
  joinedAt: Date | null;
}

export interface EnabledExtension extends Versioned {
  channelId: number;
  name: string;
  settings: object;
  /** Steps of one stage run in this order. */
  place: number;
  /** The channel's owner when the settings were saved. */
  savedBy: number;
  /** The resources that the settings name, as `NAME:VERSION`. */
  pins: string[];
}

export interface Session {
  tokenHash: string;
  memberId: number;
  /** The alliance that the member acts as. */
  allianceId: number | null;
  expiresAt: Date;
}

export interface StoredRequest {
  id: number;
  kind: Request['kind'];
  status: RequestStatus;
  /** What is asked for; only one request for it can be open. */
  subject: string;
  requesterId: number | null;
  channelId: number | null;
  details: { member: string; channel?: NewChannel; right?: Right; passwordHash?: string };
  note: string | null;
  reason: string | null;
  createdAt: Date;
  decidedAt: Date | null;
}

type ColumnType = 'text' | 'integer' | 'bigint' | 'boolean' | 'json' | 'jsonb' | 'timestamptz';

/** The first column is the primary key. Migrations own the constraints, so none are repeated here. */
function entity<Row>(name: string, types: Record<keyof Row & string, ColumnType>): EntitySchema<Row> {
  const columns = Object.entries<ColumnType>(types).map(([property, type], place) => {
    const column: EntitySchemaColumnOptions = {
      type,
      name: property.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      primary: place === 0,
      generated: property === 'id' || undefined,
    };
    return [property, column];
  });
  return new EntitySchema<Row>({ name, columns: Object.fromEntries(columns) as object });
}

const versioned = {
  id: 'integer',
  version: 'bigint',
  createdAt: 'timestamptz',
  endedAt: 'timestamptz',
} as const;

export const RegistryStates = entity<RegistryState>('registry', {
  id: 'integer',
  installation: 'text',
  idSalt: 'text',
  incarnation: 'integer',
  version: 'bigint',
  policy: 'jsonb',
});

export const Members = entity<Member>('members', {
  ...versioned,
  name: 'text',
  key: 'text',
  role: 'text',
  passwordHash: 'text',
  invitationHash: 'text',
  invitationExpiresAt: 'timestamptz',
  quotas: 'jsonb',
  keys: 'jsonb',
});

export const Credentials = entity<Credential>('credentials', {
  ...versioned,
  memberId: 'integer',
  kind: 'text',
  name: 'text',
  lookup: 'text',
  identifier: 'text',
  issuerId: 'integer',
  expiresAt: 'timestamptz',
  isReplaced: 'boolean',
  lastUsedAt: 'timestamptz',
});

export const Channels = entity<Channel>('channels', {
  ...versioned,
  name: 'text',
  key: 'text',
  kind: 'text',
  ownerId: 'integer',
  deputyIds: 'jsonb',
  collecting: 'boolean',
  description: 'text',
  moderation: 'text',
  allowUnread: 'boolean',
  remindAfterSeconds: 'integer',
  stallAfterSeconds: 'integer',
});

export const Subscriptions = entity<Subscription>('subscriptions', {
  ...versioned,
  channelId: 'integer',
  memberId: 'integer',
  right: 'text',
  moderation: 'text',
  paused: 'boolean',
  maxAttempts: 'integer',
  maxBacklog: 'integer',
  filter: 'json',
  imposedFilter: 'json',
  fields: 'json',
  readerId: 'integer',
  isDirect: 'boolean',
  through: 'jsonb',
});

export const Alliances = entity<Alliance>('alliances', {
  memberId: 'integer',
  founderId: 'integer',
  leaderId: 'integer',
  description: 'text',
});

export const Allies = entity<Ally>('allies', {
  id: 'integer',
  allianceId: 'integer',
  memberId: 'integer',
  joinedAt: 'timestamptz',
});

export const EnabledExtensions = entity<EnabledExtension>('enabled_extensions', {
  ...versioned,
  channelId: 'integer',
  name: 'text',
  settings: 'json',
  place: 'integer',
  savedBy: 'integer',
  pins: 'jsonb',
});

export const Sessions = entity<Session>('sessions', {
  tokenHash: 'text',
  memberId: 'integer',
  allianceId: 'integer',
  expiresAt: 'timestamptz',
});

export const Requests = entity<StoredRequest>('requests', {
  id: 'integer',
  kind: 'text',
  status: 'text',
  subject: 'text',
  requesterId: 'integer',
  channelId: 'integer',
  details: 'jsonb',
  note: 'text',
  reason: 'text',
  createdAt: 'timestamptz',
  decidedAt: 'timestamptz',
});

export const entities = [
  RegistryStates,
  Members,
  Credentials,
  Channels,
  Subscriptions,
  Alliances,
  Allies,
  EnabledExtensions,
  Sessions,
  Requests,
];
