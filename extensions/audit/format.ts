/* The lines of an export, which docs/extensions/audit-export.md describes. */
import Type, { type Static } from 'typebox';
import { Count, Nullable } from '../../sdk/protocol/api/common.js';
import { limits } from '../../sdk/protocol/limits.js';

export const format = { format: 'quayside-audit', version: 1 } as const;

const Hash = Type.String({ pattern: '^[0-9a-f]{64}$' });

export const Opening = Type.Object({
  trail: Type.String(),
  channel: Nullable(Type.String()),
  first: Type.Integer({ minimum: 1 }),
  previous: Hash,
});
export type Opening = Static<typeof Opening>;

const ExportedBody = Type.Object({
  size: Type.Integer({ minimum: 0, maximum: 2 ** 32 - 1 }),
  sha256: Hash,
  state: Type.Enum(['kept', 'withheld', 'not-kept', 'erased', 'aged']),
  base64: Type.Optional(Type.String()),
});
export type ExportedBody = Static<typeof ExportedBody>;

const ExportedMessage = Type.Object({
  id: Type.String(),
  received: Type.Optional(ExportedBody),
  changed: Type.Optional(ExportedBody),
});
export type ExportedMessage = Static<typeof ExportedMessage>;

export const RecordLine = Type.Object({
  record: Type.Object({
    position: Count,
    count: Type.Optional(Type.Integer({ maximum: limits.batchMessages })),
  }),
  hash: Hash,
  reason: Type.Optional(Type.String()),
  messages: Type.Optional(Type.Array(ExportedMessage)),
});
export type RecordLine = Static<typeof RecordLine>;

const vouched = { trail: Type.String(), first: Count, last: Count, hash: Hash, at: Type.String() };

/** Signed when the records from `first` to `last` were chained. */
const Checkpoint = Type.Object({ kind: Type.Literal('checkpoint'), ...vouched });
export type Checkpoint = Static<typeof Checkpoint>;

/** Signed when the export was made. `lines` is the SHA-256 of all the lines before it. */
const Seal = Type.Object({ kind: Type.Literal('seal'), ...vouched, lines: Hash });
export type Seal = Static<typeof Seal>;

export const publicKeyPattern = /^[\w-]{43}$/;

export const SignedLine = Type.Object({
  signed: Type.Union([Checkpoint, Seal]),
  key: Type.String({ pattern: publicKeyPattern.source }),
  signature: Type.String(),
});
export type SignedLine = Static<typeof SignedLine>;
