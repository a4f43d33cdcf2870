/* The feeds that publishers have the gateway poll, as they set them and see them. */
import type { Sql } from '../../../platform/database.js';
import { readAuthorities } from '../../../platform/pem.js';
import type { PolledFeed, PolledFeedSettings } from '../../../sdk/protocol/api/feeds.js';
import { invalid } from '../../../sdk/protocol/errors.js';
import type { Core } from '../../core.js';

export interface FeedOwner {
  memberId: number;
  channelId: number;
}

type Settings = Required<Omit<PolledFeedSettings, 'basic' | 'bearerToken'>>;

export interface FeedRow
  extends FeedOwner, Pick<PolledFeed, 'failures' | 'error' | 'published' | 'rejected'> {
  id: number;
  settings: Settings;
  credentials: string | null;
  revision: number;
  conditions: Record<string, string>;
  dueAt: Date;
  polledAt: Date | null;
  succeededAt: Date | null;
}

export const feedColumns = `id, member_id AS "memberId", channel_id AS "channelId", settings, credentials, revision,
  conditions, due_at AS "dueAt", polled_at AS "polledAt", succeeded_at AS "succeededAt", failures, error, published,
  rejected`;

const defaults = {
  intervalSeconds: 60,
  type: null,
  skipExisting: false,
  ignoreUpdates: false,
  caCertificate: null,
};

export function vaultPlace({ memberId, channelId }: FeedOwner): string {
  return `feed ${memberId} ${channelId}`;
}

export async function findFeed(sql: Sql, { memberId, channelId }: FeedOwner): Promise<FeedRow | undefined> {
  const [feed] = await sql.query<FeedRow>(
    `SELECT ${feedColumns} FROM polled_feeds WHERE member_id = $1 AND channel_id = $2`,
    [memberId, channelId],
  );
  return feed;
}

/** Makes the feed due at once. */
export async function saveFeed(core: Core, owner: FeedOwner, given: PolledFeedSettings): Promise<FeedRow> {
  const { basic, bearerToken, ...changes } = given;
  const earlier = await findFeed(core.database, owner);
  const url = core.outbound.checkUrl('url', changes.url ?? earlier?.settings.url ?? '');
  const settings: Settings = { ...defaults, ...earlier?.settings, ...changes, url: url.href };
  if (typeof changes.caCertificate === 'string')
    settings.caCertificate = readAuthorities('caCertificate', changes.caCertificate);

  // Credentials go only to the server that they were given for.
  const areKept =
    basic === undefined && bearerToken === undefined && earlier?.settings.url.startsWith(`${url.origin}/`);
  const authorization = authorizationOf(given);
  const sealed = authorization && (await core.vault.seal(vaultPlace(owner), authorization));
  const [saved] = await core.database.query<FeedRow>(
    `INSERT INTO polled_feeds (member_id, channel_id, settings, credentials) VALUES ($1, $2, $3, $4)
     ON CONFLICT (member_id, channel_id) DO UPDATE SET settings = $3, credentials = $4, conditions = '{}',
       due_at = now(), revision = polled_feeds.revision + 1 WHERE polled_feeds.revision = $5
     RETURNING ${feedColumns}`,
    [owner.memberId, owner.channelId, settings, areKept ? earlier?.credentials : sealed, earlier?.revision],
  );
  // Another change came in between, and this one must build on it.
  return saved ?? saveFeed(core, owner, given);
}

function authorizationOf({ basic, bearerToken }: PolledFeedSettings): string | undefined {
  if (basic && bearerToken) throw invalid('bearerToken', 'cannot be given with basic');
  if (basic?.username.includes(':')) throw invalid('basic.username', 'must not contain a colon');
  if (basic) return `Basic ${Buffer.from(`${basic.username}:${basic.password}`).toString('base64')}`;
  if (bearerToken && /[^!-~]/.test(bearerToken))
    throw invalid('bearerToken', 'must be ASCII, without spaces');
  return bearerToken ? `Bearer ${bearerToken}` : undefined;
}

export async function removeFeed(sql: Sql, id: number): Promise<void> {
  await sql.query(
    `WITH lease AS (DELETE FROM leases WHERE kind = 'feed' AND key = $1) DELETE FROM polled_feeds WHERE id = $1`,
    [id],
  );
}

export function describeFeed({ view }: Core, feed: FeedRow): PolledFeed {
  const { caCertificate, ...settings } = feed.settings;
  return {
    channel: view.channel(feed.channelId).name,
    ...settings,
    hasCredentials: feed.credentials !== null,
    hasCaCertificate: caCertificate !== null,
    polledAt: feed.polledAt?.toISOString() ?? null,
    succeededAt: feed.succeededAt?.toISOString() ?? null,
    nextPollAt: feed.dueAt.toISOString(),
    failures: feed.failures,
    error: feed.error,
    published: feed.published,
    rejected: feed.rejected,
  };
}
