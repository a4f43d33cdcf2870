import type { Sql } from '../../platform/database.js';

/** Throws `invalid_request`, naming the field, unless the member may use the resource `NAME` or `NAME:VERSION`. */
export function pinResource(
  _sql: Sql,
  _memberId: number,
  field: string,
  resource: string,
): Promise<{ pinned: string; kind: string }> {
  return Promise.reject(new Error(`${field}: ${resource} cannot be pinned yet`));
}

export function loadCompiled(_sql: Sql, pinned: string): Promise<Buffer> {
  return Promise.reject(new Error(`${pinned} cannot be loaded yet`));
}
