import { onlyRow, type Sql } from '../../platform/database.js';
import type { HistoryStart } from '../../sdk/protocol/api/history.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { type HistoryAccess, isInHistorySql, isShownInHistory } from '../delivery/entitlement.js';
import { longestEntry } from '../journal/lookup.js';

/** One message of the history. */
export interface Past {
  batch: Batch;
  index: number;
  body: Buffer;
  publishedAt: Date;
}

interface Row {
  parcel: Buffer;
  withdrawn: number[] | null;
  publishedAt: Date;
  isLast: boolean;
}

/** From the first sequence that is wanted, kept and open to the reader, to the channel's last. */
export async function rangeOf(
  sql: Sql,
  access: HistoryAccess,
  { from = 0, since }: HistoryStart,
): Promise<Range> {
  const rows = await sql.query<{ first: number | null; last: number }>(
    `SELECT last_sequence AS last, (SELECT sequence FROM journal WHERE ${isInHistorySql} AND recorded_at >= $3
       ORDER BY recorded_at, sequence LIMIT 1) AS first
     FROM channel_heads WHERE channel_id = $1`,
    [access.channelId, access.keepSeconds, new Date(since === undefined ? 0 : checkTime('since', since))],
  );
  const { first, last } = onlyRow(rows);
  return [Math.max(first ?? last + 1, from, access.firstSequence), last];
}

/**
 * The first messages in a range that the reader may have: at most `limit`, and a few megabytes.
 * It has dealt with the range as far as `through`, even if all that it met there was hidden.
 */
export async function readHistory(
  sql: Sql,
  access: HistoryAccess,
  [first, last]: Range,
  limit: number,
): Promise<{ messages: Past[]; through: number }> {
  const rows = await sql.query<Row>(
    `SELECT parcel, withdrawn, recorded_at AS "publishedAt", "isLast" FROM (
       SELECT *, lead(sequence) OVER earlier IS NULL AS "isLast", sum(length(parcel)) OVER earlier AS bytes,
         sum(count - greatest($3 - sequence, 0)) OVER earlier AS messages
       FROM journal WHERE ${isInHistorySql} AND parcel IS NOT NULL
         AND sequence > $3::bigint - ${longestEntry} AND sequence + count > $3 AND sequence <= $4
       WINDOW earlier AS (ORDER BY sequence ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
       ORDER BY sequence LIMIT $5) AS kept
     WHERE coalesce(bytes, 0) < ${4 * MiB} AND coalesce(messages, 0) < $5 ORDER BY sequence`,
    [access.channelId, access.keepSeconds, first, last, limit],
  );
  const messages: Past[] = [];
  let through = last;
  for (const { parcel, withdrawn, publishedAt } of rows) {
    for (const batch of decodeParcel<unknown, Batch>(parcel).batches) {
      const run = { ...batch, withdrawn };
      let offset = 0;
      for (const [index, size] of batch.sizes.entries()) {
        const body = batch.bodies.subarray(offset, (offset += size));
        if (batch.sequence + index < first) continue;
        if (messages.length === limit) return { messages, through };
        through = batch.sequence + index;
        if (isShownInHistory(access, run, index)) messages.push({ batch, index, body, publishedAt });
      }
    }
  }
  return { messages, through: rows.at(-1)?.isLast ? last : through };
}
