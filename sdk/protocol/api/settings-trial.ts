import Type, { type Static } from 'typebox';
import { Identifier, Input } from './common.js';
import { SettingsChange } from './extensions.js';

const Names = Type.Optional(Type.Array(Identifier, { maxItems: 5000 }));

export const SettingsTrial = Input({
  channel: Type.With(Identifier, {
    description: "It need not exist yet. A member's own is `@` and its name",
  }),
  owner: Type.Optional(
    Type.With(Identifier, { description: 'The caller, unless an administrator names another' }),
  ),
  settings: Type.With(SettingsChange, { description: 'All of them' }),
  planned: Type.Optional(
    Type.With(Input({ members: Names, channels: Names, resources: Names }), {
      description: 'What is taken to exist. Such a resource is pinned at version 0',
    }),
  ),
});
export type SettingsTrial = Static<typeof SettingsTrial>;

export const TriedSettings = Type.Object({
  settings: Type.Record(Type.String(), Type.Unknown(), { description: 'As they would be stored' }),
  needsOwner: Type.Boolean({
    description: "They rest on the owner's rights to other channels, or on its own resources",
  }),
});
export type TriedSettings = Static<typeof TriedSettings>;
