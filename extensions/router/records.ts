/* The record of what went where. */
import type { Sql } from '../../platform/database.js';
import type { RouterMark, Routing, RoutingQuery } from '../../sdk/protocol/api/router.js';
import { headerAt, messageId } from '../../sdk/protocol/batch.js';
import type { Aside } from '../built-in.js';
import { defaults, type Settings } from './settings.js';

export type Stamps = Aside['stamps'];

export interface Turn extends Pick<Routing, 'status'> {
  stamps: Stamps;
  service?: string;
  rule?: string;
  reason?: string;
}

export type RoutingRow = Omit<Routing, 'at'> & { position: number; at: Date };

export function turnsOf(stamps: Stamps, { to, deadLetter }: RouterMark): Turn[] {
  const turns = to.map((destination): Turn => ({ stamps, status: 'routed', ...destination }));
  return deadLetter === undefined
    ? turns
    : [...turns, { stamps, status: 'dead-lettered', reason: deadLetter }];
}

export async function recordTurns(
  sql: Sql,
  channelId: number,
  { keepSeconds = defaults.keepSeconds }: Partial<Settings>,
  turns: Turn[],
): Promise<void> {
  if (turns.length === 0) return;
  const rows = turns.map(({ stamps, ...turn }) => {
    const { type, correlationId } = headerAt(stamps, 0);
    return { ...turn, id: messageId(stamps), senderId: stamps.senderId, type, correlationId };
  });
  await sql.query(
    `INSERT INTO routings (channel_id, keep_until, message_id, sender_id, type, correlation_id, status, service, rule,
       reason)
     SELECT $1, now() + $2 * interval '1 s', * FROM json_to_recordset($3) AS turn (id text, "senderId" integer,
       type text, "correlationId" text, status text, service text, rule text, reason text)`,
    [channelId, keepSeconds, JSON.stringify(rows)],
  );
}

export function searchRoutings(
  sql: Sql,
  channelId: number,
  { id, correlationId, service, senderId }: RoutingQuery & { senderId?: number },
  after: number,
  take: number,
): Promise<RoutingRow[]> {
  return sql.query(
    `SELECT position, message_id AS id, (SELECT name FROM members WHERE id = sender_id) AS sender, type,
       correlation_id AS "correlationId", at, status, service, rule, reason
     FROM routings WHERE channel_id = $1 AND position > $2 AND ($4::text IS NULL OR message_id = $4)
       AND ($5::text IS NULL OR correlation_id = $5) AND ($6::text IS NULL OR service = $6)
       AND ($7::integer IS NULL OR sender_id = $7)
     ORDER BY position LIMIT $3`,
    [channelId, after, take, id, correlationId, service, senderId],
  );
}

export async function forgetOldRoutings(sql: Sql, signal: AbortSignal): Promise<void> {
  const statement = `DELETE FROM routings WHERE (channel_id, position) IN (
    SELECT channel_id, position FROM routings WHERE keep_until <= now() LIMIT 2000) RETURNING 1`;
  while (!signal.aborted && (await sql.query(statement)).length > 0);
}
