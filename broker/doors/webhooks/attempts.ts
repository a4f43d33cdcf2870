import type { Sql } from '../../../platform/database.js';
import type { WebhookAttempt } from '../../../sdk/protocol/api/webhooks.js';
import type { Result } from './exchange.js';
import type { StoredWebhook } from './store.js';

const attemptsKept = 10_000;
/** The most attempts that are listed at once. */
export const longestRun = 256;

/**
 * Consecutive attempts, which are listed before the first is made.
 * Numbers start again when a webhook is removed and attached anew, so the time is part of their identity.
 */
export interface Listing {
  readerId: number;
  first: number;
  last: number;
  listedAt: Date;
}

export type EndedAttempt = Pick<Result, 'status' | 'outcome' | 'error'> & {
  number: number;
  startedAt: Date;
  durationMs: number;
};

type Row = Omit<WebhookAttempt, 'startedAt'> & { startedAt: Date };

const select = `SELECT number, message_ids AS "messageIds", started_at AS "startedAt", duration_ms AS "durationMs",
  status, outcome, error FROM webhook_attempts WHERE reader_id = $1`;

/**
 * Lists attempts before they are made, so that they show even if their gateway is killed; they take the place of the
 * oldest. Returns undefined if the webhook has been changed or removed since it was loaded.
 */
export async function beginAttempts(
  sql: Sql,
  { readerId, version }: StoredWebhook,
  messageIds: string[][],
): Promise<Listing | undefined> {
  const listedAt = new Date();
  const [row] = await sql.query<{ before: number }>(
    `WITH webhook AS (
       UPDATE webhooks SET attempts = attempts + $5 WHERE reader_id = $1 AND version = $2
       RETURNING attempts - $5 AS before),
     oldest AS (
       DELETE FROM webhook_attempts WHERE reader_id = $1 AND number > (SELECT before - ${attemptsKept} FROM webhook)
         AND number <= (SELECT before + $5 - ${attemptsKept} FROM webhook)),
     abandoned AS (
       UPDATE webhook_attempts SET outcome = 'interrupted'
       WHERE reader_id = $1 AND number > (SELECT before - ${longestRun} FROM webhook)
         AND number <= (SELECT before FROM webhook) AND outcome = 'pending'),
     listed AS (
       INSERT INTO webhook_attempts (reader_id, number, message_ids, started_at, outcome)
       SELECT $1, before + place, ARRAY(SELECT json_array_elements_text(ids)), $4, 'pending'
       FROM webhook, json_array_elements($3) WITH ORDINALITY AS attempt (ids, place))
     SELECT before FROM webhook`,
    [readerId, version, JSON.stringify(messageIds), listedAt, messageIds.length],
  );
  return row && { readerId, first: row.before + 1, last: row.before + messageIds.length, listedAt };
}

export async function endAttempts(sql: Sql, listing: Listing, attempts: EndedAttempt[]): Promise<void> {
  if (attempts.length === 0) return;
  await sql.query(
    `UPDATE webhook_attempts AS attempt SET started_at = "startedAt", duration_ms = "durationMs",
       status = ended.status, outcome = ended.outcome, error = ended.error
     FROM json_to_recordset($5)
       AS ended (number bigint, "startedAt" timestamptz, "durationMs" integer, status integer, outcome text, error text)
     WHERE reader_id = $1 AND attempt.number BETWEEN $2 AND $3 AND attempt.number = ended.number AND started_at = $4`,
    [
      listing.readerId,
      attempts[0]?.number,
      attempts.at(-1)?.number,
      listing.listedAt,
      JSON.stringify(attempts),
    ],
  );
}

/** Takes all but the first so many off the list, since they will not be made. */
export async function cancelAttempts(sql: Sql, listing: Listing, kept: number): Promise<void> {
  await sql.query(
    `WITH cancelled AS (
       DELETE FROM webhook_attempts WHERE reader_id = $1 AND number BETWEEN $2 AND $3 AND started_at = $4 RETURNING 1)
     UPDATE webhooks SET attempts = $2 - 1 WHERE reader_id = $1 AND attempts = $3 AND EXISTS (SELECT FROM cancelled)`,
    [listing.readerId, listing.first + kept, listing.last, listing.listedAt],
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
