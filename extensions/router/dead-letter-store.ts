import { onlyRow, type Sql } from '../../platform/database.js';
import { routerLimits } from '../../sdk/protocol/api/router.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { expiryOf } from '../../sdk/protocol/envelope.js';
import { MiB } from '../../sdk/protocol/limits.js';
import type { Aside } from '../built-in.js';

export interface NewDeadLetter extends Aside {
  reason: string;
  routedTo: string[];
}

export interface StoredDeadLetter extends Omit<NewDeadLetter, 'body'> {
  position: number;
  channelId: number;
  size: number;
  at: Date;
  keepUntil: Date;
}

/** A channel's dead letters, or those of them with these ids. */
export interface Selection {
  channelId: number;
  ids?: string[];
}

const dayMs = 86_400_000;
const perTransaction = 200;
const columns = `position, channel_id AS "channelId", stamps, length(body) AS size, reason, routed_to AS "routedTo", at,
  keep_until AS "keepUntil"`;
const isSelected = 'channel_id = $1 AND ($2::text[] IS NULL OR message_id = ANY ($2)) AND keep_until > now()';

export async function keepDeadLetters(sql: Sql, channelId: number, letters: NewDeadLetter[]): Promise<void> {
  if (letters.length === 0) return;
  const latest = Date.now() + routerLimits.deadLetterDays * dayMs;
  let next = 1;
  const rows = letters.map(({ body: { length: size }, ...letter }) => ({
    ...letter,
    id: messageId(letter.stamps),
    until: new Date(Math.min(expiryOf(letter.stamps, 0) ?? latest, latest)),
    start: (next += size) - size,
    size,
  }));
  await sql.query(
    `INSERT INTO router_dead_letters (channel_id, message_id, stamps, body, reason, routed_to, keep_until)
     SELECT $1, id, stamps, substring($3::bytea FROM start FOR size), reason, "routedTo", until
     FROM json_to_recordset($2) AS letter (id text, stamps json, start integer, size integer, reason text,
       "routedTo" text[], until timestamptz)`,
    [channelId, JSON.stringify(rows), Buffer.concat(letters.map(({ body }) => body))],
  );
}

export function listDeadLetters(
  sql: Sql,
  { channelId, ids }: Selection,
  after: number,
  take: number,
): Promise<StoredDeadLetter[]> {
  return sql.query(
    `SELECT ${columns} FROM router_dead_letters WHERE ${isSelected} AND position > $3 ORDER BY position LIMIT $4`,
    [channelId, ids, after, take],
  );
}

/** Taken first, so that "all" never includes a letter that came after the owner had looked. */
export async function lastPosition(sql: Sql): Promise<number> {
  const rows = await sql.query<{ last: number }>(
    'SELECT coalesce(max(position), 0) AS last FROM router_dead_letters',
  );
  return onlyRow(rows).last;
}

/** Those that exist at the call, with their bodies, oldest first and a few megabytes at a time. */
export async function* readDeadLetters(
  sql: Sql,
  { channelId, ids }: Selection,
): AsyncGenerator<(StoredDeadLetter & Aside)[], undefined> {
  const last = await lastPosition(sql);
  for (let after = 0; ;) {
    const letters = await sql.query<StoredDeadLetter & Aside>(
      `SELECT ${columns}, body FROM router_dead_letters JOIN (
         SELECT position, sum(size) OVER (ORDER BY position) - size AS before FROM (
           SELECT position, length(body) AS size FROM router_dead_letters
           WHERE ${isSelected} AND position > $3 AND position <= $4 ORDER BY position LIMIT ${perTransaction}) AS next
       ) AS fitting USING (position) WHERE before < ${4 * MiB} ORDER BY position`,
      [channelId, ids, after, last],
    );
    const newest = letters.at(-1);
    if (!newest) return;
    yield letters;
    after = newest.position;
  }
}

/** Locks letters, and returns the positions of those that nobody has routed or ended since they were read. */
export async function lockUnchanged(sql: Sql, letters: StoredDeadLetter[]): Promise<Set<number>> {
  const rows = await sql.query<{ position: number }>(
    `SELECT position FROM router_dead_letters JOIN unnest($1::bigint[], $2::integer[]) AS seen (position, count)
       USING (position)
     WHERE cardinality(routed_to) = count ORDER BY position FOR UPDATE OF router_dead_letters`,
    [letters.map(({ position }) => position), letters.map(({ routedTo }) => routedTo.length)],
  );
  return new Set(rows.map(({ position }) => position));
}

/** Removes a letter if no reason is left for it. */
export async function reviseDeadLetter(
  sql: Sql,
  position: number,
  reason: string | undefined,
  routedTo: string[],
): Promise<void> {
  if (reason === undefined)
    await sql.query('DELETE FROM router_dead_letters WHERE position = $1', [position]);
  else
    await sql.query('UPDATE router_dead_letters SET reason = $2, routed_to = $3 WHERE position = $1', [
      position,
      reason,
      routedTo,
    ]);
}

export function takeSelected(
  sql: Sql,
  { channelId, ids }: Selection,
  through: number,
): Promise<StoredDeadLetter[]> {
  return take(sql, `${isSelected} AND position <= $3 ORDER BY position`, [channelId, ids, through]);
}

export function takeExpired(sql: Sql): Promise<StoredDeadLetter[]> {
  return take(sql, 'keep_until <= now() ORDER BY keep_until', []);
}

export function takeOrphaned(sql: Sql): Promise<StoredDeadLetter[]> {
  return take(sql, 'channel_id IN (SELECT id FROM channels WHERE ended_at IS NOT NULL)', []);
}

function take(sql: Sql, condition: string, values: unknown[]): Promise<StoredDeadLetter[]> {
  return sql.query(
    `DELETE FROM router_dead_letters WHERE position IN (
       SELECT position FROM router_dead_letters WHERE ${condition} LIMIT ${perTransaction} FOR UPDATE)
     RETURNING ${columns}`,
    values,
  );
}
