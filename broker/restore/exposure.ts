import type { Sql } from '../../platform/database.js';
import { unsettledAfter } from '../delivery/backlog.js';
import type { Part } from '../delivery/non-deliveries.js';
import { entryColumns, selectEntries, sequenceOf } from '../journal/entry.js';

/** Few enough for a statement to end in time, also if their backlogs are long. */
const readersAtOnce = 100;

/** Selects, as `bare`, the ranges of a reader's backlog whose bodies PostgreSQL does not have. */
function selectBare(readerId: string, columns: string): string {
  return `
    SELECT ${columns}, unnest(int8multirange(part) - (
      SELECT coalesce(range_agg(int8range(first_sequence, last_sequence, '[]')), '{}') FROM parked_parcels
      WHERE reader_id = ${readerId})) AS bare
    ${unsettledAfter('settled_through', readerId)} AND journal.parcel IS NULL`;
}

/** The oldest of them, from a sequence on. */
export async function bareParts(sql: Sql, readerId: number, from: number): Promise<Part[]> {
  const rows = await selectEntries<{ first: number; last: number }>(
    sql,
    `SELECT *, lower(bare) AS first, upper(bare) - 1 AS last
     FROM (${selectBare('$1', entryColumns)} AND journal.sequence >= $2) AS parts LIMIT 1000`,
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
  const readers = await backloggedReaders(sql);
  const exposed: Exposure[] = [];
  for (let first = 0; first < readers.length; first += readersAtOnce) {
    const rows = await sql.query<Exposure>(
      `SELECT channel, member, messages FROM json_to_recordset($1) AS given ("readerId" integer, channel text, member text),
         LATERAL (SELECT sum(upper(bare) - lower(bare))::bigint AS messages
           FROM (${selectBare('given."readerId"', 'position')}) AS parts) AS exposed
       WHERE messages > 0`,
      [JSON.stringify(readers.slice(first, first + readersAtOnce))],
    );
    exposed.push(...rows);
  }
  return exposed;
}
