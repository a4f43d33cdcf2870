import Type, { type Static } from 'typebox';
import { KiB } from '../limits.js';
import { Count, Identifier, Input, Nullable, Time } from './common.js';

export const FeedQuery = Input({
  before: Type.Optional(
    Type.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER, description: 'Only lower sequences' }),
  ),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: 1000, description: '50 unless given' })),
});
export type FeedQuery = Static<typeof FeedQuery>;

const Secret = Type.String({ format: 'text', minLength: 1, maxLength: 8 * KiB });

/** Null removes a setting. */
export const PolledFeedSettings = Input({
  url: Type.Optional(Type.String({ format: 'text', maxLength: 2000, description: 'Required at first' })),
  intervalSeconds: Type.Optional(
    Type.Integer({ minimum: 1, maximum: 7 * 86_400, description: 'Between polls; 60 unless given' }),
  ),
  type: Type.Optional(
    Nullable(Type.With(Identifier, { description: "Of every message, in place of the entry's category" })),
  ),
  skipExisting: Type.Optional(
    Type.Boolean({ description: 'Whether what the first poll finds is left unpublished' }),
  ),
  ignoreUpdates: Type.Optional(
    Type.Boolean({ description: 'Whether an entry is left unpublished when it comes again as updated' }),
  ),
  basic: Type.Optional(Nullable(Input({ username: Identifier, password: Secret }))),
  bearerToken: Type.Optional(Nullable(Secret)),
  caCertificate: Type.Optional(
    Nullable(
      Type.String({
        format: 'text',
        maxLength: 64 * KiB,
        description: 'PEM. Trusted in place of the public authorities',
      }),
    ),
  ),
});
export type PolledFeedSettings = Static<typeof PolledFeedSettings>;

export const PolledFeed = Type.Object({
  channel: Type.String(),
  url: Type.String(),
  intervalSeconds: Count,
  type: Nullable(Type.String()),
  skipExisting: Type.Boolean(),
  ignoreUpdates: Type.Boolean(),
  hasCredentials: Type.Boolean(),
  hasCaCertificate: Type.Boolean(),
  polledAt: Nullable(Time),
  succeededAt: Nullable(Time),
  nextPollAt: Time,
  failures: Type.Integer({ description: 'How many polls in a row have failed' }),
  error: Nullable(Type.String({ description: 'Why the last poll failed' })),
  published: Type.Integer({ description: 'How many entries the channel has taken, held ones included' }),
  rejected: Count,
});
export type PolledFeed = Static<typeof PolledFeed>;

export interface FeedsNotices {
  'quayside.feed.failing': { channel: string; failures: number; error: string };
  'quayside.feed.gap': { channel: string; reason: string };
  /** `entries` are the ids that the feed gives them. The reason is that of the first. */
  'quayside.feed.rejected': { channel: string; count: number; entries: string[]; reason: string };
}
