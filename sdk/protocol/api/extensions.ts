import Type, { type Static } from 'typebox';
import { Identifier, Input, Nullable } from './common.js';

const Settings = Type.Record(Type.String(), Type.Unknown());

/** The extension's own schema decides. Omitted fields stay as they are, and null removes one. */
export const SettingsChange = Type.Unsafe<Record<string, unknown>>({ type: 'object' });

export const AvailableExtension = Type.Object({
  name: Type.String(),
  summary: Type.String(),
  kind: Type.Enum(['channel', 'member', 'process']),
  builtIn: Type.Boolean(),
  verified: Type.Boolean({ description: 'If not, what it declares is checked on every message' }),
  settings: Type.Unsafe<object>({ type: 'object', description: 'A JSON Schema' }),
});
export type AvailableExtension = Static<typeof AvailableExtension>;

export const EnabledExtension = Type.Object({
  name: Type.String(),
  channel: Type.String(),
  settings: Settings,
  lapse: Nullable(Type.String({ description: 'What it can no longer do, since a right has ended' })),
});
export type EnabledExtension = Static<typeof EnabledExtension>;

export const ExtensionOrder = Input({ names: Type.Array(Identifier, { maxItems: 100 }) });

export const DryRun = Input({
  message: Input({
    body: Type.Optional(Type.String()),
    bodyBase64: Type.Optional(Type.String()),
    contentType: Type.Optional(Identifier),
    type: Type.Optional(Identifier),
    correlationId: Type.Optional(Identifier),
    headers: Type.Optional(Type.Record(Type.String(), Type.String())),
    sender: Type.Optional(Identifier),
  }),
  extensions: Type.Optional(
    Type.Array(Input({ name: Identifier, settings: SettingsChange }), {
      maxItems: 100,
      description: 'A chain to try in place of the enabled one',
    }),
  ),
});
export type DryRun = Static<typeof DryRun>;

const sent = { to: Type.String(), type: Nullable(Type.String()) };

export const DryRunResult = Type.Object({
  status: Type.Enum(['published', 'held', 'scheduled', 'rejected', 'failed']),
  steps: Type.Array(
    Type.Object({
      extension: Type.String(),
      stage: Type.String(),
      verdict: Type.Enum(['passed', 'changed', 'approved', 'held', 'scheduled', 'rejected', 'failed']),
      reason: Type.Optional(Type.String()),
      errors: Type.Optional(
        Type.Array(Type.Object({ field: Type.Optional(Type.String()), message: Type.String() })),
      ),
    }),
  ),
  message: Type.Optional(
    Type.Object(
      {
        contentType: Type.String(),
        type: Nullable(Type.String()),
        headers: Type.Record(Type.String(), Type.String()),
        marks: Type.Optional(Settings),
        body: Type.Optional(Type.String()),
        bodyBase64: Type.Optional(Type.String()),
      },
      { description: 'What readers would get' },
    ),
  ),
  emitted: Type.Array(Type.Object(sent)),
  notices: Type.Array(Type.Object(sent)),
});
export type DryRunResult = Static<typeof DryRunResult>;
