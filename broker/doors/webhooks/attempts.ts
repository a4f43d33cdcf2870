import type { Sql } from '../../../platform/database.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';
import type { Result } from './exchange.js';
import type { StoredWebhook } from './store.js';

const attemptsKept = 10_000;

/** Numbers start again when a webhook is removed and attached anew, so the time is part of an attempt's identity. */
export interface Attempt {
  readerId: number;
  number: number;
  startedAt: Date;
}

type Row = Omit<WebhookAttempt, 'startedAt'> & { startedAt: Date };

const select = `SELECT number, message_ids AS "messageIds", started_at AS "startedAt", duration_ms AS "durationMs",
  status, outcome, error FROM webhook_attempts WHERE reader_id = $1`;

/**
 * Lists an attempt before it is made, so that it shows even if its gateway is killed; it takes the place of the oldest.
 * Returns undefined if the webhook has been changed or removed since it was loaded.
 */
export async function beginAttempt(
  sql: Sql,
  { readerId, version }: StoredWebhook,
  messageIds: string[],
): Promise<Attempt | undefined> {
  const startedAt = new Date();
  const [row] = await sql.query<{ number: number }>(
    `WITH webhook AS (
       UPDATE webhooks SET attempts = attempts + 1 WHERE reader_id = $1 AND version = $2 RETURNING attempts),
     oldest AS (
       DELETE FROM webhook_attempts WHERE reader_id = $1 AND number = (SELECT attempts - ${attemptsKept} FROM webhook)),
     abandoned AS (
       UPDATE webhook_attempts SET outcome = 'interrupted'
       WHERE reader_id = $1 AND number = (SELECT attempts - 1 FROM webhook) AND outcome = 'pending')
     INSERT INTO webhook_attempts (reader_id, number, message_ids, started_at, outcome)
     SELECT $1, attempts, $3, $4, 'pending' FROM webhook RETURNING number`,
    [readerId, version, messageIds, startedAt],
    'begin webhook attempt',
  );
  return row && { readerId, number: row.number, startedAt };
}

export async function endAttempt(
  sql: Sql,
  { readerId, number, startedAt }: Attempt,
  { status, outcome, error }: Result,
): Promise<void> {
  await sql.query(
    `UPDATE webhook_attempts SET duration_ms = $4, status = $5, outcome = $6, error = $7
     WHERE reader_id = $1 AND number = $2 AND started_at = $3`,
    [readerId, number, startedAt, Math.max(0, Date.now() - startedAt.getTime()), status, outcome, error],
    'end webhook attempt',
  );
}

export async function listAttempts(
  sql: Sql,
  readerId: number,
  { after, take, messageId }: { after: number; take: number; messageId?: string },
): Promise<WebhookAttempt[]> {
  const rows = await sql.query<Row>(
    `${select} AND number > $2 AND ($4::text IS NULL OR $4 = ANY (message_ids)) ORDER BY number LIMIT $3`,
    [readerId, after, take, messageId],
  );
  return rows.map(present);
}

/** The latest that has ended. */
export async function lastAttempt(sql: Sql, readerId: number): Promise<WebhookAttempt | null> {
  const [row] = await sql.query<Row>(`${select} AND outcome <> 'pending' ORDER BY number DESC LIMIT 1`, [
    readerId,
  ]);
  return row ? present(row) : null;
}

function present(row: Row): WebhookAttempt {
  return { ...row, startedAt: row.startedAt.toISOString() };
}
