import type { Ledger, Slot, Stored } from '../../extensions/engine/ledger.js';
import type { Sql } from '../../platform/database.js';

/*
 * The table often empties and fills again. PostgreSQL then takes it for empty until it is next analysed, and would
 * answer a join, or even a plain look-up, by reading all of it. So rows are reached in ways that leave it no choice.
 */
const columns = `enabled_id AS "enabledId", key, version, json, (extract(epoch FROM wake_at) * 1000)::bigint AS "wakeAt"`;
const slotsSql = 'SELECT * FROM unnest($1::integer[], $2::text[]) AS slot (enabled_id, key)';

function valuesOf(slots: Slot[]): unknown[] {
  return [slots.map(({ enabledId }) => enabledId), slots.map(({ key }) => key)];
}

export function loadState(sql: Sql, slots: Slot[]): Promise<Stored[]> {
  return sql.query(
    `SELECT ${columns} FROM (${slotsSql}) AS slot JOIN LATERAL (
       SELECT * FROM extension_state WHERE (enabled_id, key) >= (slot.enabled_id, slot.key)
       ORDER BY enabled_id, key LIMIT 1) AS next USING (enabled_id, key)`,
    valuesOf(slots),
  );
}

/** The keys whose time has come, of the extensions on a lane's channels. */
export function loadAlarms(sql: Sql, lane: number, now: number, most: number): Promise<Slot[]> {
  return sql.query(
    `SELECT enabled_id AS "enabledId", key FROM extension_state
     WHERE wake_at <= $3 AND enabled_id IN (
       SELECT id FROM enabled_extensions JOIN channel_heads USING (channel_id) WHERE lane = $1)
     ORDER BY wake_at LIMIT $2`,
    [lane, most, new Date(now)],
  );
}

/**
 * The first part of a journal transaction. If anything that the steps read has changed since, it writes nothing,
 * corrects the ledger and returns false.
 */
export async function storeState(sql: Sql, ledger: Ledger): Promise<boolean> {
  const { read } = ledger;
  if (read.length === 0) return true;
  // The upsert locks the rows, absent ones too, and in one order on every gateway.
  const found = await sql.query<Stored & { ctid: string }>(
    `INSERT INTO extension_state (enabled_id, key, version) SELECT *, 0 FROM (${slotsSql}) AS slot ORDER BY 1, 2
     ON CONFLICT (enabled_id, key) DO UPDATE SET version = extension_state.version RETURNING ctid, ${columns}`,
    valuesOf(read),
  );
  const isTrue = ledger.learn(read, found);
  const values = (isTrue ? ledger.written : []).filter(({ json }) => json !== null);
  const empty = found.filter((slot) => (isTrue ? ledger.get(slot) : slot).json === null);
  await sql.query(
    `WITH emptied AS (DELETE FROM extension_state WHERE ctid = ANY ($1))
     INSERT INTO extension_state (enabled_id, key, version, json, wake_at)
     SELECT "enabledId", key, nextval('extension_state_versions'), json, to_timestamp("wakeAt" / 1000.0)
     FROM json_to_recordset($2) AS written ("enabledId" integer, key text, json text, "wakeAt" bigint)
     ON CONFLICT (enabled_id, key)
     DO UPDATE SET version = excluded.version, json = excluded.json, wake_at = excluded.wake_at`,
    [empty.map(({ ctid }) => ctid), JSON.stringify(values)],
  );
  return isTrue;
}

export async function listState(
  sql: Sql,
  enabledId: number,
  prefix: string,
  after: number,
  take: number,
): Promise<{ position: number; key: string; value: unknown }[]> {
  const rows = await sql.query<{ position: number; key: string; json: string }>(
    `SELECT position, key, json FROM extension_state 
     WHERE enabled_id = $1 AND split_part(key, ':', 1) = split_part($2, ':', 1) AND starts_with(key, $2) AND position > $3
     ORDER BY position LIMIT $4`,
    [enabledId, prefix, after, take],
  );
  return rows.map(({ position, key, json }) => ({ position, key, value: JSON.parse(json) as unknown }));
}

/** Has the timers of disabled extensions ring at once, and removes the rest of their state, a little at a time. */
export async function clearEndedState(sql: Sql, signal: AbortSignal): Promise<void> {
  const some = (condition: string): string => `(enabled_id, key) IN (
    SELECT state.* FROM enabled_extensions JOIN channels ON channels.id = channel_id,
      LATERAL (SELECT enabled_id, key FROM extension_state WHERE enabled_id = enabled_extensions.id AND ${condition}
        LIMIT 2000 FOR UPDATE SKIP LOCKED) AS state
    WHERE enabled_extensions.ended_at IS NOT NULL LIMIT 2000)`;
  const statements = [
    `DELETE FROM extension_state WHERE ${some('(wake_at IS NULL OR channels.ended_at IS NOT NULL)')}`,
    `UPDATE extension_state SET wake_at = now(), version = nextval('extension_state_versions') WHERE ${some('wake_at > now()')}`,
  ];
  for (const statement of statements) {
    while (!signal.aborted && (await sql.query(`${statement} RETURNING 1`)).length > 0);
  }
}
