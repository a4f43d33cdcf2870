import type { Sql } from '../../platform/database.js';
import { unsettled } from '../delivery/backlog.js';
import type { Part } from '../delivery/non-deliveries.js';
import { entryColumns, selectEntries, sequenceOf } from '../journal/entry.js';

/** Selects, as `bare`, the ranges of reader $1's backlog whose bodies PostgreSQL does not have. */
function selectBare(columns: string): string {
  return `
    SELECT ${columns}, unnest(int8multirange(part) - (
      SELECT coalesce(range_agg(int8range(first_sequence, last_sequence, '[]')), '{}') FROM parked_parcels
      WHERE reader_id = $1)) AS bare
    ${unsettled} AND journal.parcel IS NULL`;
}

/** The oldest of them, from a sequence on. */
export async function bareParts(sql: Sql, readerId: number, from: number): Promise<Part[]> {
  const rows = await selectEntries<{ first: number; last: number }>(
    sql,
    `SELECT *, lower(bare) AS first, upper(bare) - 1 AS last
     FROM (${selectBare(entryColumns)} AND journal.sequence >= $2) AS parts LIMIT 1000`,
    [readerId, from],
  );
  return rows.map(({ first, last, ...entry }) => ({
    of: { ...entry, sequence: sequenceOf(entry) ?? 0 },
    range: [first, last],
  }));
}

export interface Backlogged {
  readerId: number;
  channel: string;
  member: string;
  lastSequence: number;
}

/** The readers whose cursor is short of their channel's end. */
export function backloggedReaders(sql: Sql): Promise<Backlogged[]> {
  return sql.query(
    `SELECT readers.id AS "readerId", channels.name AS channel, members.name AS member, head.last_sequence AS "lastSequence"
     FROM readers JOIN channel_heads AS head USING (channel_id) JOIN channels ON channels.id = channel_id
       JOIN members ON members.id = member_id
     WHERE readers.ended_at IS NULL AND head.last_sequence > settled_through ORDER BY 2, 3`,
  );
}

export type Exposure = Pick<Backlogged, 'channel' | 'member'> & { messages: number };

/** The backlogs, or parts of them, that only RabbitMQ holds, and that no backup of PostgreSQL can bring back. */
export async function exposedBacklogs(sql: Sql): Promise<Exposure[]> {
  const exposed: Exposure[] = [];
  for (const { readerId, channel, member } of await backloggedReaders(sql)) {
    const [row] = await sql.query<{ messages: number | null }>(
      `SELECT sum(upper(bare) - lower(bare))::bigint AS messages FROM (${selectBare('position')}) AS parts`,
      [readerId],
    );
    if (row?.messages) exposed.push({ channel, member, messages: row.messages });
  }
  return exposed;
}
