import { onlyRow, type Sql } from '../../platform/database.js';
import type { HistoryStart } from '../../sdk/protocol/api/history.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { decodeParcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { Core } from '../core.js';
import { type HistoryAccess, isInHistorySql, isShownInHistory } from '../delivery/entitlement.js';
import { messagesOf } from '../delivery/sifted.js';
import { presentRules, shownBy, siftStored } from '../delivery/sifting.js';
import { longestEntry } from '../journal/lookup.js';

const pageBytes = 4 * MiB;
const messagesPerLook = 1000;
const looksPerPage = 5;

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

export interface Stretch {
  messages: Past[];
  /** The range has been dealt with as far as this sequence, even if all that was met there was hidden. */
  through: number;
}

export type Order = 'oldest first' | 'newest first';

/** In SQL: the direction, and how many of a row's messages lie before the end of the range that it starts from. */
const orders = {
  'oldest first': { direction: 'ASC', outside: '$3 - sequence' },
  'newest first': { direction: 'DESC', outside: 'sequence + count - 1 - $4' },
};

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
 * A page of the history as its reader may have it: filtered, and cut down to the reader's fields. Where filters leave
 * little, it looks further, but only for a while: a short or empty page need not be the last.
 */
export async function readPage(
  core: Core,
  access: HistoryAccess,
  [first, last]: Range,
  limit: number,
  order: Order = 'oldest first',
): Promise<Stretch> {
  const key = presentRules(core, access.readerId)?.key;
  const messages: Past[] = [];
  let bytes = 0;
  for (let looks = 1; ; looks++) {
    const take = looks === 1 ? limit : messagesPerLook;
    const read = await readUnfiltered(core.database, access, [first, last], take, order);
    const verdicts = await siftStored(core, access, 'sieve', read.messages);
    if (looks > 1 && presentRules(core, access.readerId)?.key !== key)
      throw unavailable('The filter has changed');
    for (const [place, message] of read.messages.entries()) {
      const sequence = message.batch.sequence + message.index;
      const shown = shownBy(verdicts[place], message);
      if (!shown) continue;
      messages.push(shown);
      bytes += shown.body.length;
      if (messages.length === limit && place < read.messages.length - 1)
        return { messages, through: sequence };
    }
    const { through } = read;
    [first, last] = order === 'oldest first' ? [through + 1, last] : [first, through - 1];
    const isFull = messages.length === limit || bytes >= pageBytes;
    if (isFull || first > last || looks === looksPerPage || key === undefined) return { messages, through };
  }
}

/** The messages at one end of a range, whole and before any filter: at most `limit`, and a few megabytes. */
export async function readUnfiltered(
  sql: Sql,
  access: HistoryAccess,
  [first, last]: Range,
  limit: number,
  order: Order = 'oldest first',
): Promise<Stretch> {
  const { direction, outside } = orders[order];
  // The planner would expect less than a page, and read and sort the whole history. So it is not shown
  // the condition, which `nullif` hides, nor the limit.
  const rows = await sql.query<Row>(
    `SELECT parcel, withdrawn, recorded_at AS "publishedAt", "isLast" FROM (
       SELECT *, lead(sequence) OVER earlier IS NULL AS "isLast", sum(length(parcel)) OVER earlier AS bytes,
         sum(count - greatest(${outside}, 0)) OVER earlier AS messages
       FROM journal WHERE channel_id = $1 AND parcel IS NOT NULL AND nullif(${isInHistorySql}, false) IS NOT NULL
         AND sequence > $3::bigint - ${longestEntry} AND sequence + count > $3 AND sequence <= $4::bigint
       WINDOW earlier AS (ORDER BY sequence ${direction} ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
       ORDER BY sequence ${direction} LIMIT (SELECT $5::integer)) AS kept
     WHERE coalesce(bytes, 0) < ${pageBytes} AND coalesce(messages, 0) < $5 ORDER BY sequence ${direction}`,
    [access.channelId, access.keepSeconds, first, last, limit],
  );
  const end = order === 'oldest first' ? last : first;
  const messages: Past[] = [];
  let through = end;
  for (const { parcel, withdrawn, publishedAt } of rows) {
    const kept = decodeParcel<unknown, Batch>(parcel).batches.flatMap(messagesOf);
    for (const { batch, index, body } of order === 'oldest first' ? kept : kept.reverse()) {
      const sequence = batch.sequence + index;
      if (sequence < first || sequence > last) continue;
      if (messages.length === limit) return { messages, through };
      through = sequence;
      if (isShownInHistory(access, { ...batch, withdrawn }, index))
        messages.push({ batch, index, body, publishedAt });
    }
  }
  return { messages, through: rows.at(-1)?.isLast ? end : through };
}
