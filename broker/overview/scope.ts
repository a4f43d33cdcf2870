import type { Caller } from '../../platform/http/route.js';

/** The value for `$1` in the conditions below: null for a caller who may know of everything. */
export function scopeOf(caller: Caller): number | null {
  return caller.isAdministrator ? null : caller.id;
}

/** For a query that joins `channels`. */
export const overseesSql = '($1::integer IS NULL OR channels.owner_id = $1)';

/** Of a column of readers' ids. With an array, a member's query starts from what it has rather than from all there is. */
export const overseesReaderSql = (
  readerId: string,
): string => `($1::integer IS NULL OR ${readerId} = ANY (ARRAY(
  SELECT reader_id FROM subscriptions WHERE member_id = $1
  UNION SELECT readers.id FROM channels JOIN readers ON channel_id = channels.id WHERE owner_id = $1)))`;
