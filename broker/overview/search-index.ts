/* Tells a search which stretches of the journal to read. search-indexing.ts writes the index. */
import { onlyRow, type Sql } from '../../platform/database.js';
import type { Range } from '../../sdk/protocol/ranges.js';

export interface Sought {
  senderId?: number;
  channelId?: number;
  type?: string;
  correlationId?: string;
  /** All that a caller may know of, unless it is an administrator. */
  among?: { senderId: number; channelIds: number[] };
}

/** Where the index is of no help. */
const positionsAtOnce = 5000;

export const indexedThroughSql =
  'coalesce((SELECT last FROM journal_stretches ORDER BY first DESC LIMIT 1), 0)';

/** Gives the last positions before `end` that may have a match, or undefined if none can. */
export async function stretchFinder(
  sql: Sql,
  sought: Sought,
): Promise<(end: number) => Promise<Range | undefined>> {
  const terms = termsFor(sought);
  const among = sought.correlationId === undefined ? undefined : sought.among;
  const { through } = terms
    ? onlyRow(await sql.query<{ through: number }>(`SELECT ${indexedThroughSql} AS through`))
    : { through: 0 };
  return async (end) => {
    if (end - 1 > through) return [Math.max(end - positionsAtOnce, through + 1), end - 1];
    const [stretch] = await sql.query<{ first: number; last: number }>(
      `SELECT first, last FROM journal_stretches WHERE first = (
         SELECT max(stretch) FROM unnest($1::text[]) AS term,
           LATERAL (SELECT stretch FROM journal_terms WHERE hash = hashtextextended(term, 0) AND stretch < $2
             AND ($3::integer IS NULL OR sender_id = $3 OR channel_id = ANY ($4)) ORDER BY stretch DESC LIMIT 1) AS latest)`,
      [terms, end, among?.senderId, among?.channelIds],
    );
    return stretch && [stretch.first, Math.min(stretch.last, end - 1)];
  };
}

/**
 * Every match has one of these. A member's search goes only by what it may know of,
 * or its time and its cursor would tell of others' messages.
 */
function termsFor({ senderId, channelId, type, correlationId, among }: Sought): string[] | undefined {
  if (correlationId !== undefined) return [`correlation ${correlationId}`];
  if (channelId !== undefined && (!among || among.channelIds.includes(channelId)))
    return [`channel ${channelId}`];
  if (among) {
    const isOnlyOwn = channelId !== undefined || senderId === among.senderId;
    return [`sender ${among.senderId}`, ...(isOnlyOwn ? [] : among.channelIds).map((id) => `channel ${id}`)];
  }
  if (senderId !== undefined) return [`sender ${senderId}`];
  return type === undefined ? undefined : [`type ${type}`];
}
