import type { Sql } from '../../../platform/database.js';
import { backOffMs } from '../../../sdk/protocol/waiting.js';
import type { Core } from '../../core.js';
import { addresseeOf } from '../../delivery/non-deliveries.js';
import { postNotices } from '../../journal/notices.js';
import type { Result } from './exchange.js';
import type { StoredWebhook } from './store.js';

/** The pauses between this many attempts add up to about five seconds, so that a hiccup goes unreported. */
const failuresUntilNotice = 6;

/**
 * Stores the pause before the next attempt, so that it holds on any gateway, and tells the member once that its
 * webhook keeps failing or is gone. An endpoint is not blamed for the one that it has replaced.
 */
export async function recordFailure(
  { database, log, view }: Core,
  { readerId, version, failures: before }: StoredWebhook,
  { outcome, status, error = '', retryAfterMs, isGone = false }: Result,
  sequence: number,
): Promise<void> {
  const failures = before + 1;
  const pauseMs = Math.max(retryAfterMs ?? 0, backOffMs(failures, 200, 30_000));
  const isForMessage = outcome === 'failed' && retryAfterMs === undefined;
  await database.transaction(async (sql) => {
    const [row] = await sql.query<{ since: Date }>(
      `UPDATE webhooks SET failures = $3, failing_since = coalesce(failing_since, now()),
         retry_at = coalesce(now() + $4 * interval '1 ms', 'infinity'), retry_sequence = $5
       WHERE reader_id = $1 AND version = $2 RETURNING failing_since AS since`,
      [readerId, version, failures, isGone ? null : pauseMs, isForMessage ? sequence : null],
    );
    const reader = view.reader(readerId);
    if (!row || !reader || (failures !== failuresUntilNotice && !isGone)) return;
    const { channel, member } = addresseeOf(view, reader);
    log.warn('A webhook keeps failing', { channel, member, status });
    const body = { channel, failures, failingSince: row.since.toISOString(), error };
    const notice = { type: 'quayside.webhook.failing', body } as const;
    await postNotices(sql, [{ to: { memberId: reader.memberId }, notice }]);
  });
}

export async function recordRecovery(sql: Sql, webhook: StoredWebhook): Promise<void> {
  if (webhook.failures === 0) return;
  webhook.failures = 0;
  await sql.query(
    'UPDATE webhooks SET failures = 0, failing_since = NULL, retry_at = NULL WHERE reader_id = $1',
    [webhook.readerId],
  );
}
