import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, Time } from './common.js';

export const ResourceKind = Type.Enum(['xml-schema', 'json-schema', 'stylesheet']);
export type ResourceKind = Static<typeof ResourceKind>;

export const ResourceUpload = Input({
  entry: Identifier,
  files: Type.Record(Type.String(), Type.String(), {
    description: 'The content of each file in base64, by its relative path. `entry` is one of the paths',
  }),
});
export type ResourceUpload = Static<typeof ResourceUpload>;

const version = {
  version: Count,
  kind: ResourceKind,
  entry: Type.String(),
  size: Type.Integer({ description: 'Bytes of all its files' }),
  sha256: Type.String({ description: 'Of the entry, the paths and the contents' }),
  createdAt: Time,
};

const resource = { name: Type.String(), owner: Type.String(), ...version };

export const ResourceVersion = Type.Object(version);
export type ResourceVersion = Static<typeof ResourceVersion>;

/** With its latest version. */
export const Resource = Type.Object(resource);
export type Resource = Static<typeof Resource>;

export const ResourceUse = Type.Object({ channel: Type.String(), extension: Type.String(), version: Count });
export type ResourceUse = Static<typeof ResourceUse>;

export const ResourceDetails = Type.Object({
  ...resource,
  versions: Type.Array(ResourceVersion),
  usedBy: Type.Array(ResourceUse, {
    description:
      "All uses for the resource's owner and administrators; for others, those on their own channels",
  }),
});
export type ResourceDetails = Static<typeof ResourceDetails>;
