/*
 * Lets a chore pass over the rows that are as it last saw them. It goes by the transaction id that PostgreSQL keeps
 * in every row, since a column or an index for the purpose would cost every message.
 */
import { onlyRow, type Sql } from '../../platform/database.js';

/** Whatever a later statement does not see yet counts as changed since this mark. */
export async function takeMark(sql: Sql): Promise<string> {
  const rows = await sql.query<{ mark: string }>(
    'SELECT pg_snapshot_xmin(pg_current_snapshot())::xid AS mark',
  );
  return onlyRow(rows).mark;
}

/** For a mark in `$1`. Without one, every row has changed. */
export const hasChangedSql = (row: string): string =>
  `($1::xid IS NULL OR age(${row}.xmin) <= (SELECT age($1::xid)))`;
