/* Which entries a polled feed has had. */
import type { Sql } from '../../../platform/database.js';

/** A feed that is empty for a while, or that lists an old entry again, must not have it published anew. */
const rememberedDays = 90;

export async function seenAmong(sql: Sql, feedId: number, keys: string[]): Promise<Set<string>> {
  const rows = await sql.query<{ key: string }>(
    'SELECT key FROM polled_entries WHERE feed_id = $1 AND key = ANY ($2)',
    [feedId, keys],
  );
  return new Set(rows.map(({ key }) => key));
}

export async function markSeen(sql: Sql, feedId: number, keys: string[]): Promise<void> {
  await sql.query(
    `INSERT INTO polled_entries (feed_id, key) SELECT id, unnest($2::text[]) FROM polled_feeds WHERE id = $1
     ON CONFLICT DO NOTHING`,
    [feedId, keys],
  );
}

/** Takes note of what the feed holds now, and forgets what it has long been without. */
export async function notePresent(sql: Sql, feedId: number, keys: string[]): Promise<void> {
  const statements = [
    'UPDATE polled_entries SET gone_at = NULL WHERE feed_id = $1 AND gone_at IS NOT NULL AND key = ANY ($2)',
    'UPDATE polled_entries SET gone_at = now() WHERE feed_id = $1 AND gone_at IS NULL AND key <> ALL ($2)',
  ];
  for (const statement of statements) await sql.query(statement, [feedId, keys]);
  await sql.query(
    `DELETE FROM polled_entries WHERE feed_id = $1 AND gone_at < now() - interval '${rememberedDays} days'`,
    [feedId],
  );
}
