import type { Sql } from '../../../platform/database.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';

const attemptsKept = 10_000;

export type Attempt = Omit<WebhookAttempt, 'number'>;

type Row = Omit<WebhookAttempt, 'startedAt'> & { startedAt: Date };

const select = `SELECT number, message_ids AS "messageIds", started_at AS "startedAt", duration_ms AS "durationMs",
  status, outcome, error FROM webhook_attempts WHERE reader_id = $1`;

/** Each new attempt takes the place of the oldest. Does nothing if the webhook has been removed. */
export async function recordAttempt(sql: Sql, readerId: number, attempt: Attempt): Promise<void> {
  const { messageIds, startedAt, durationMs, status, outcome, error } = attempt;
  await sql.query(
    `WITH webhook AS (UPDATE webhooks SET attempts = attempts + 1 WHERE reader_id = $1 RETURNING attempts),
     oldest AS (
       DELETE FROM webhook_attempts WHERE reader_id = $1 AND number = (SELECT attempts - ${attemptsKept} FROM webhook))
     INSERT INTO webhook_attempts SELECT $1, attempts, $2, $3, $4, $5, $6, $7 FROM webhook`,
    [readerId, messageIds, startedAt, durationMs, status, outcome, error],
    'webhook attempt',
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

export async function lastAttempt(sql: Sql, readerId: number): Promise<WebhookAttempt | null> {
  const [row] = await sql.query<Row>(`${select} ORDER BY number DESC LIMIT 1`, [readerId]);
  return row ? present(row) : null;
}

function present(row: Row): WebhookAttempt {
  return { ...row, startedAt: row.startedAt.toISOString() };
}
