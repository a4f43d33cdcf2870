import type { Gateway } from '../../gateway.js';
import type { Sent } from '../../protocol/api/messages.js';
import { type ErrorCode, hasCode, particularsOf, QuaysideError } from '../../protocol/errors.js';
import { limits } from '../../protocol/limits.js';
import { toText } from '../../protocol/text.js';
import { type Client, rowsOf } from '../database.js';

/** A row that has moved to `quayside_app.outbox_set_aside`. */
export interface SetAside {
  rowId: string;
  channel: string;
  /** `held`: the gateway has it, and has yet to decide. `in_doubt`: it may have been published, and is not sent again. */
  status: 'held' | 'rejected' | 'in_doubt';
  code?: string;
  reason?: string;
  messageId?: string;
}

type Verdict = Omit<SetAside, 'rowId' | 'channel'>;

/** Any other error says nothing about the message, which is therefore sent again. */
const refusals: ErrorCode[] = [
  'invalid_request',
  'forbidden',
  'not_found',
  'too_large',
  'rejected',
  'bad_signature',
  'idempotency_conflict',
];
const reviewsAtOnce = 32;

export function verdictOn(result: Sent | Error | undefined): Verdict | 'published' | 'undecided' {
  if (result instanceof QuaysideError && refusals.includes(result.code)) {
    const reason = toText([result.message, ...particularsOf(result)].join('; '), limits.reasonLength);
    return { status: 'rejected', code: result.code, reason, messageId: result.details.id };
  }
  if (!result || result instanceof Error || result.status === 'queued') return 'undecided';
  if (result.status === 'held' || result.status === 'scheduled')
    return { status: 'held', messageId: result.id };
  return 'published';
}

/**
 * Asks the gateway about some held rows, each the less often the longer it has waited. It removes those that were
 * published, tells of those that never will be, and returns whether more may be due.
 */
export async function reviewHeld(
  gateway: Gateway,
  database: Client,
  onSetAside: (row: SetAside) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const due = await rowsOf<Required<Pick<SetAside, 'rowId' | 'channel' | 'messageId'>>>(
    database,
    `WITH due AS (
       UPDATE quayside_app.outbox_set_aside
       SET review_at = now() + least(interval '10 minutes', interval '1 s' + (now() - set_aside_at) / 10)
       WHERE status = 'held' AND id = ANY (ARRAY(SELECT id FROM quayside_app.outbox_set_aside WHERE status = 'held' AND review_at <= now()
         ORDER BY review_at LIMIT ${reviewsAtOnce} FOR UPDATE SKIP LOCKED))
       RETURNING id, channel, message_id)
     SELECT id::text AS "rowId", channel, message_id AS "messageId" FROM due`,
  );
  for (const row of due) {
    const verdict = await askAbout(gateway, row.messageId, signal);
    if (verdict === 'published') {
      await database.query('DELETE FROM quayside_app.outbox_set_aside WHERE id = $1 AND message_id = $2', [
        row.rowId,
        row.messageId,
      ]);
    } else if (verdict !== 'undecided') {
      await database.query(
        'UPDATE quayside_app.outbox_set_aside SET status = $3, code = $4, reason = $5 WHERE id = $1 AND message_id = $2',
        [row.rowId, row.messageId, verdict.status, verdict.code, verdict.reason],
      );
      onSetAside({ ...row, ...verdict });
    }
  }
  return due.length === reviewsAtOnce;
}

async function askAbout(
  gateway: Gateway,
  id: string,
  signal: AbortSignal,
): Promise<ReturnType<typeof verdictOn>> {
  try {
    const { status, reason } = await gateway.track(id, { signal });
    if (status === 'held' || status === 'scheduled') return 'undecided';
    const hasFailed = status === 'rejected' || status === 'withdrawn' || status === 'expired';
    return hasFailed ? { status: 'rejected', code: status, reason } : 'published';
  } catch (error) {
    if (!hasCode(error, 'not_found') && !hasCode(error, 'forbidden')) throw error;
    return { status: 'in_doubt', reason: 'It was held, and the gateway no longer knows what became of it' };
  }
}
