/* A sender attaches a condition at any time, so what had happened to the message by then must be looked up. */
import type { Sql } from '../../platform/database.js';
import type { Host } from '../built-in.js';
import { Audience } from './audience.js';
import { conditionColumns, credit, neededOf, type StoredCondition } from './conditions.js';
import type { Span, Traced } from './journal-port.js';
import { correlationKey, runsWithKey } from './keys.js';
import { creditReplies } from './replies.js';
import { isPublication, runsAbout } from './runs.js';

const reviewsPerTransaction = 20;
const runsPerLook = 200;

/** For messages that have been published at last. */
export async function askForReview(sql: Sql, spans: Span[]): Promise<void> {
  if (spans.length === 0) return;
  await sql.query(
    `UPDATE tracking_conditions AS condition SET review_at = '-infinity'
     FROM json_to_recordset($1) AS span (stream text COLLATE "C", number bigint, count integer)
     WHERE condition.stream = span.stream AND condition.number >= span.number
       AND condition.number < span.number + span.count AND status = 'open' AND published_at IS NULL`,
    [JSON.stringify(spans.map(({ stream, number, count }) => ({ stream, number, count })))],
  );
}

/** Returns whether there may be more to review. */
export async function review(host: Host, sql: Sql, now: Date): Promise<boolean> {
  const conditions = await sql.query<StoredCondition>(
    `UPDATE tracking_conditions SET review_at = CASE WHEN deadline > $1 THEN deadline END
     WHERE id IN (SELECT id FROM tracking_conditions WHERE review_at <= $1 ORDER BY review_at LIMIT $2)
     RETURNING ${conditionColumns}`,
    [now, reviewsPerTransaction],
  );
  for (const condition of conditions) {
    const message = await host.journal.find(condition.messageId);
    if (message?.tracking.status === 'published') await catchUp(host, sql, condition, message);
  }
  return conditions.length === reviewsPerTransaction;
}

async function catchUp(host: Host, sql: Sql, condition: StoredCondition, message: Traced): Promise<void> {
  const publication = (await runsAbout(sql, message.span)).find(isPublication);
  const parties = condition.parties ?? message.recipients.map(({ memberId }) => memberId);
  await sql.query(
    'UPDATE tracking_conditions SET parties = $2, needed = $3, published_at = $4, review_at = NULL WHERE id = $1',
    [
      condition.id,
      parties,
      condition.needed ?? neededOf(condition.expect, parties.length),
      publication?.at ?? message.tracking.sentAt,
    ],
  );
  if (condition.expect === 'reply') return findReplies(host, sql, condition, publication?.position ?? 0);
  const acknowledged = message.recipients.filter(({ status }) => status === 'acknowledged');
  await credit(sql, 'SELECT $1::bigint AS id, unnest($2::integer[]) AS member', [
    condition.id,
    acknowledged.map(({ memberId }) => memberId),
  ]);
}

async function findReplies(
  host: Host,
  sql: Sql,
  condition: StoredCondition,
  afterRun: number,
): Promise<void> {
  const page = { key: correlationKey(condition.correlationId), fromRun: afterRun + 1, take: runsPerLook };
  for (;;) {
    const runs = await runsWithKey(host, sql, page, 'sender_id <> $4', condition.watcherId);
    await creditReplies(host, sql, runs, await Audience.load(host, sql, runs));
    const last = runs[runsPerLook - 1];
    if (!last) return;
    page.fromRun = last.position + 1;
  }
}
