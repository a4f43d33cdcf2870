import Type, { type Static } from 'typebox';
import { Count, Identifier, Input, paging, Time } from './common.js';
import { Base64, body, Description } from './messages.js';

const start = {
  from: Type.Optional(
    Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER, description: 'The first sequence wanted' }),
  ),
  since: Type.Optional(Type.With(Identifier, { description: 'An RFC 3339 time; published at or after it' })),
};

/** Without either, all that the reader may have. */
export const HistoryStart = Input(start);
export type HistoryStart = Static<typeof HistoryStart>;

export const HistoryQuery = Input({ ...paging, ...start, base64: Base64 });
export type HistoryQuery = Static<typeof HistoryQuery>;

export const PastMessage = Type.Object({
  ...Description.properties,
  sequence: Count,
  publishedAt: Time,
  ...body,
});
export type PastMessage = Static<typeof PastMessage>;

export const Replay = Type.Object({
  status: Type.Enum(['running', 'finished', 'stopped']),
  from: Count,
  through: Type.Integer({ description: "The channel's last sequence when the replay was asked for" }),
  queued: Type.Integer({ description: 'How many messages have been sent on their way so far' }),
});
export type Replay = Static<typeof Replay>;
