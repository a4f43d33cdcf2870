import type { Caller } from '../../platform/http/route.js';

/** The value for `$1` in the conditions below: null for a caller who may know of everything. */
export function scopeOf(caller: Caller): number | null {
  return caller.isAdministrator ? null : caller.id;
}

/** For a query that joins `channels`. */
export const overseesSql = '($1::integer IS NULL OR channels.owner_id = $1)';
