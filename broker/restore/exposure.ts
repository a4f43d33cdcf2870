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

/**
 * The largest of the backlogs, or parts of them, that only RabbitMQ holds, and that no backup of PostgreSQL can bring
 * back. It counts the longest backlogs first, and stops when no shorter one could be among them.
 */
export async function exposedBacklogs(sql: Sql, most: number): Promise<Exposure[]> {
  let exposed: Exposure[] = [];
  // Mostly the first few suffice.
  for (const limit of [2 * most, null]) {
    const readers = await sql.query<{ id: number; length: number }>(
      `SELECT id, head.last_sequence - settled_through AS length FROM readers JOIN channel_heads AS head USING (channel_id)
       WHERE ended_at IS NULL AND head.last_sequence > settled_through ORDER BY length DESC, id LIMIT $1`,
      [limit],
    );
    exposed = [];
    for (let first = 0; first < readers.length; first += readersAtOnce) {
      const some = readers.slice(first, first + readersAtOnce);
      exposed.push(
        ...(await countExposed(
          sql,
          some.map(({ id }) => id),
        )),
      );
      exposed = exposed.sort((one, other) => other.messages - one.messages).slice(0, most);
      if ((exposed[most - 1]?.messages ?? 0) >= (some.at(-1)?.length ?? 0)) return exposed;
    }
    if (readers.length !== limit) break;
  }
  return exposed;
}

function countExposed(sql: Sql, readerIds: number[]): Promise<Exposure[]> {
  return sql.query(
    `SELECT (SELECT name FROM channels WHERE id = given.channel_id) AS channel,
       (SELECT name FROM members WHERE id = given.member_id) AS member, messages
     FROM readers AS given, LATERAL (SELECT sum(upper(bare) - lower(bare))::bigint AS messages
       FROM (${selectBare('given.id', 'position')}) AS parts) AS exposed
     WHERE given.id = ANY ($1) AND messages > 0 ORDER BY channel, member`,
    [readerIds],
  );
}
