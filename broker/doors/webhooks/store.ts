import type { Sql } from '../../../platform/database.js';
import type { Core } from '../../core.js';
import { type Endpoint, type Profile, profileOf } from './endpoint.js';

export interface StoredWebhook {
  readerId: number;
  /** Changes with the endpoint. */
  version: number;
  profile: Profile;
  sealedEndpoint: string;
  failures: number;
  failingSince: Date | null;
  /** Null unless it is pausing after a failure. */
  retryAt: Date | null;
  /** It is pausing until it is changed, and has no `retryAt`. */
  isGone: boolean;
}

/** When the pause after a failure ends, or null; for a query that joins `webhooks` and `readers`. */
const pauseEnd = 'CASE WHEN coalesce(retry_sequence > settled_through, true) THEN retry_at END';

export async function findWebhook(sql: Sql, readerId: number): Promise<StoredWebhook | undefined> {
  const [webhook] = await sql.query<StoredWebhook>(
    `SELECT reader_id AS "readerId", version, profile, sealed_endpoint AS "sealedEndpoint", webhooks.failures,
       failing_since AS "failingSince", isfinite(retry_at) IS FALSE AS "isGone",
       CASE WHEN ${pauseEnd} > now() AND isfinite(retry_at) THEN retry_at END AS "retryAt"
     FROM webhooks JOIN readers ON id = reader_id WHERE reader_id = $1`,
    [readerId],
  );
  return webhook;
}

export function openEndpoint(
  { vault }: Core,
  { readerId, sealedEndpoint }: StoredWebhook,
): Promise<Endpoint> {
  return vault.open(placeOf(readerId), sealedEndpoint);
}

/** Creates or changes a webhook, which is then tried at once, however it has failed before. */
export async function changeWebhook(
  core: Core,
  readerId: number,
  change: (before: Endpoint | undefined) => Endpoint,
): Promise<void> {
  await core.database.transaction(async (sql) => {
    await sql.query("SELECT pg_advisory_xact_lock(hashtext('webhooks'), $1)", [readerId]);
    const before = await findWebhook(sql, readerId);
    const endpoint = change(before && (await openEndpoint(core, before)));
    await sql.query(
      `INSERT INTO webhooks (reader_id, profile, sealed_endpoint) VALUES ($1, $2, $3)
       ON CONFLICT (reader_id) DO UPDATE SET version = DEFAULT, profile = $2, sealed_endpoint = $3,
         failures = 0, failing_since = NULL, retry_at = NULL`,
      [readerId, JSON.stringify(profileOf(endpoint)), await core.vault.seal(placeOf(readerId), endpoint)],
    );
  });
}

/** Returns false if there was none. */
export async function removeWebhook(sql: Sql, readerId: number): Promise<boolean> {
  return (await sql.query('DELETE FROM webhooks WHERE reader_id = $1 RETURNING 1', [readerId])).length > 0;
}

/** The readers whose webhooks have a backlog and are not pausing, except those that other gateways are running. */
export async function findDue(sql: Sql, gatewayId: string): Promise<number[]> {
  const rows = await sql.query<{ id: number }>(
    `SELECT id FROM webhooks JOIN readers ON id = reader_id JOIN channel_heads AS head USING (channel_id)
     WHERE head.last_sequence > settled_through AND ended_at IS NULL AND (${pauseEnd} > now()) IS NOT TRUE
       AND NOT EXISTS (SELECT FROM leases JOIN live_gateways ON live_gateways.id = gateway_id
         WHERE kind = 'reader' AND key = reader_id AND gateway_id <> $1)
     ORDER BY random()`,
    [gatewayId],
    'due webhooks',
  );
  return rows.map(({ id }) => id);
}

/**
 * Those of the readers that have a webhook which is not pausing after a failure. One that has failed counts again
 * soon after its pause, since only another message can show that it has recovered.
 */
export async function withWorkingWebhook(sql: Sql, readerIds: number[]): Promise<number[]> {
  const rows = await sql.query<{ id: number }>(
    `SELECT id FROM webhooks JOIN readers ON id = reader_id
     WHERE reader_id = ANY ($1) AND (${pauseEnd} > now() - interval '1 s') IS NOT TRUE`,
    [readerIds],
  );
  return rows.map(({ id }) => id);
}

function placeOf(readerId: number): string {
  return `webhook ${readerId}`;
}
