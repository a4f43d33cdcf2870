import type { Channel } from '../../admin-service/registry/entities.js';
import { onlyRow, type Sql } from '../../platform/database.js';
import type { Backlog } from '../../sdk/protocol/api/channels.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import { entryColumns, selectEntries, sequenceOf } from '../journal/entry.js';
import { isBeyondSql, isReplaySql } from '../journal/lookup.js';
import type { Failure } from './cursor.js';
import { isAddressedToSql } from './entitlement.js';
import type { Part } from './non-deliveries.js';

/** For a row of `readers`. One that has never been handed a message is not behind on what its feed has offered. */
export const caughtUpThroughSql =
  'greatest(settled_through, CASE WHEN handed_through < first_sequence THEN offered_through END)';

/** A reader's entries beyond a sequence, beside all that it has settled (`settled.ranges`). */
const entriesAfter = (through: string): string => `
  FROM readers,
    LATERAL (SELECT int8multirange(int8range(0, ${through}, '[]')) + coalesce(
      range_agg(int8range((range->>0)::bigint, (range->>1)::bigint, '[]')), '{}') AS ranges
      FROM json_array_elements(settled_above) AS range OFFSET 0) AS settled,
    LATERAL (SELECT * FROM journal WHERE ${isBeyondSql(through)} ORDER BY sequence) AS journal`;

const openParts =
  'unnest(int8multirange(int8range(journal.sequence, journal.sequence + journal.count)) - settled.ranges) AS part';

export const unsettledAfter = (through: string, readerId = '$1'): string =>
  `${entriesAfter(through)}, ${openParts} WHERE readers.id = ${readerId} AND ${isAddressedToSql}`;

/** The unsettled messages of reader $1: journal entries, each with the ranges of it (`part`) that are open. */
export const unsettled = unsettledAfter('settled_through');
/** Those of them that it is behind on. */
export const awaited = unsettledAfter(caughtUpThroughSql);

/** Whether a row of `journal` is anything but the gateway's notices. */
export const isFromMemberSql = `journal.sender_id <> (SELECT id FROM members WHERE key = '${noticeSender}' AND ended_at IS NULL)`;

export async function countUnsettled(
  sql: Sql,
  readerId: number,
  notices: 'with notices' | 'without notices',
  through = 'settled_through',
): Promise<number> {
  // Nearly all of a long backlog lies beyond whatever is settled, and needs no arithmetic on ranges.
  const rows = await sql.query<{ count: number }>(
    `SELECT coalesce(sum(CASE WHEN journal.sequence >= upper(settled.ranges) THEN journal.count
       ELSE (SELECT sum(upper(part) - lower(part))::integer FROM ${openParts}) END), 0) AS count
     ${entriesAfter(through)} WHERE readers.id = $1 AND ${isAddressedToSql} AND ($2 OR ${isFromMemberSql})`,
    [readerId, notices === 'with notices'],
  );
  return onlyRow(rows).count;
}

/** Leaves out what the filters with this key are about to judge. If they cannot go on, that counts too. */
export async function countPassed(sql: Sql, readerId: number, key: string): Promise<number> {
  const rows = await sql.query<{ count: number }>(
    `SELECT coalesce(sum(upper(part) - lower(part)), 0)::bigint AS count ${unsettled} AND screening->>'key' = $2
       AND (upper(part) - 1 <= (screening->>'through')::bigint OR (screening->>'haltedAt')::bigint = settled_through)`,
    [readerId, key],
  );
  return onlyRow(rows).count;
}

/** Leaves out replayed copies, of which senders are not told. */
export async function countUnsettledBySender(
  sql: Sql,
  readerId: number,
): Promise<{ senderId: number; count: number }[]> {
  return sql.query(
    `SELECT journal.sender_id AS "senderId", sum(upper(part) - lower(part))::bigint AS count ${unsettled}
     AND NOT ${isReplaySql('journal')} GROUP BY 1`,
    [readerId],
  );
}

export interface OpenPart extends Part {
  ageSeconds: number;
  failure: Failure | null;
}

/** The oldest parts of a reader's backlog. `failure` is that of a part's first message. */
export async function oldestUnsettled(
  sql: Sql,
  readerId: number,
  limit: number,
  among = unsettled,
): Promise<OpenPart[]> {
  const rows = await selectEntries<
    Pick<OpenPart, 'ageSeconds' | 'failure'> & { first: number; last: number }
  >(
    sql,
    `SELECT ${entryColumns}, lower(part) AS first, upper(part) - 1 AS last, failures->(lower(part)::text) AS failure,
       floor(extract(epoch FROM now() - recorded_at))::integer AS "ageSeconds"
     ${among} LIMIT $2`,
    [readerId, limit],
  );
  return rows.map(({ first, last, ageSeconds, failure, ...entry }) => {
    return {
      of: { ...entry, sequence: sequenceOf(entry) ?? 0 },
      range: [first, last],
      ageSeconds,
      failure,
    };
  });
}

export function firstIdOf({ of, range }: Part): string {
  return messageId(of, range[0] - of.sequence);
}

export async function describeBacklog(sql: Sql, channel: Channel, readerId: number | null): Promise<Backlog> {
  const [oldest] = readerId === null ? [] : await oldestUnsettled(sql, readerId, 1, awaited);
  if (!oldest || readerId === null)
    return { messages: 0, oldestAgeSeconds: null, stalled: false, blocking: null };
  const { ageSeconds, failure, range } = oldest;
  return {
    messages: await countUnsettled(sql, readerId, 'with notices', caughtUpThroughSql),
    oldestAgeSeconds: Math.max(0, ageSeconds),
    stalled: ageSeconds >= channel.stallAfterSeconds,
    blocking: {
      id: firstIdOf(oldest),
      sequence: range[0],
      attempts: failure?.attempts ?? 0,
      error: failure?.error,
    },
  };
}
