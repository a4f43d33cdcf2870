import { onlyRow, type Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import { type Attention, type Concerns, overviewLimits } from '../../sdk/protocol/api/overview.js';
import type { Core } from '../core.js';
import { backlogsSource } from '../upkeep/backlog-survey.js';
import { scopeOf } from './scope.js';

/** Up to so many readers are looked up one by one. For more, it is quicker to go through all that waits. */
const fewReaders = 200;

const isOneOf = (channels: string): string =>
  `($1::integer IS NULL OR channel_id = ANY (ARRAY(SELECT id FROM channels WHERE ${channels})))`;

const ofOverseenReaders = (rows: string): string => `
  SELECT NULL::integer AS channel_id, reader_id, count, since FROM (${rows}) AS waiting
  WHERE ($2::integer[] IS NULL OR reader_id = ANY ($2)) AND ($1::integer IS NULL OR EXISTS (
    SELECT FROM readers WHERE id = reader_id AND (member_id = $1 OR ${isOneOf('owner_id = $1')}) OFFSET 0))`;

/** Each selects `channel_id` or `reader_id`, with `count` and `since`. */
const queries = {
  held: `
    SELECT channel_id, NULL::integer AS reader_id, count(*), to_timestamp(min(sent_at) / 1000.0) AS since FROM pending
    WHERE due_at IS NULL AND NOT approved AND ${isOneOf('owner_id = $1 OR deputy_ids @> to_jsonb($1)')} GROUP BY 1`,
  deadLetters: ofOverseenReaders(
    `SELECT reader_id, count(*), min(ended_at) AS since FROM non_deliveries WHERE status = 'dead-lettered' GROUP BY 1`,
  ),
  routerDeadLetters: `
    SELECT * FROM (
      SELECT channel_id, NULL::integer AS reader_id, count(*), min(at) AS since FROM router_dead_letters
      WHERE ${isOneOf('owner_id = $1')} GROUP BY 1) AS dead
    WHERE NOT EXISTS (SELECT FROM channels WHERE id = channel_id AND ended_at IS NOT NULL)`,
  failingWebhooks: ofOverseenReaders(
    `SELECT reader_id, NULL::bigint AS count, failing_since AS since FROM webhooks JOIN readers ON id = reader_id
     WHERE webhooks.failures > 0 AND ended_at IS NULL`,
  ),
};

/** What waits for a person, as far as the caller may know of it. */
export async function readAttention(core: Core, caller: Caller): Promise<Attention> {
  const { database } = core;
  const scope = scopeOf(caller);
  const { at, requests } = onlyRow(
    await database.query<{ at: Date; requests: number }>(
      `SELECT now() AS at, count(*) AS requests FROM requests WHERE status = 'pending'
         AND (channel_id = ANY (ARRAY(SELECT id FROM channels WHERE owner_id = $1)) OR ($2 AND channel_id IS NULL))`,
      [caller.id, caller.isAdministrator && !caller.isAuditor],
    ),
  );
  const readerIds = scope === null ? null : await readersIfFew(database, scope);
  const backlogs = `SELECT channel_id, reader_id, NULL::bigint AS count, since FROM ${await backlogsSource(database)}
    WHERE is_notable AND ($1::integer IS NULL OR member_id = $1 OR owner_id = $1)`;
  // One after another, so that an open console takes one connection from the message path and not six.
  return {
    at: at.toISOString(),
    held: await concernsOf(database, queries.held, [scope]),
    deadLetters: await concernsOf(database, queries.deadLetters, [scope, readerIds]),
    routerDeadLetters: await concernsOf(database, queries.routerDeadLetters, [scope]),
    backlogs: await concernsOf(database, backlogs, [scope]),
    stalled: await concernsOf(database, `${backlogs} AND is_stalled`, [scope]),
    failingWebhooks: await concernsOf(database, queries.failingWebhooks, [scope, readerIds]),
    lapses: lapsesOf(core, caller),
    requests,
  };
}

/** A member's own readers and those of its channels, or null if there are many. */
async function readersIfFew(sql: Sql, memberId: number): Promise<number[] | null> {
  const rows = await sql.query<{ id: number }>(
    `SELECT reader_id AS id FROM subscriptions WHERE member_id = $1 AND reader_id IS NOT NULL
     UNION ALL SELECT id FROM readers WHERE ${isOneOf('owner_id = $1')} LIMIT ${fewReaders + 1}`,
    [memberId],
  );
  return rows.length > fewReaders ? null : rows.map(({ id }) => id);
}

async function concernsOf(sql: Sql, query: string, values: unknown[]): Promise<Concerns> {
  const rows = await sql.query<{
    channel: string;
    member: string | null;
    count: number | null;
    since: Date | null;
    total: number;
  }>(
    `WITH concerns AS (${query})
     SELECT (SELECT name FROM channels WHERE id = coalesce(oldest.channel_id, readers.channel_id)) AS channel,
       (SELECT name FROM members WHERE id = member_id) AS member, count, since,
       (SELECT sum(coalesce(count, 1))::bigint FROM concerns) AS total
     FROM (SELECT * FROM concerns ORDER BY since, channel_id, reader_id LIMIT ${overviewLimits.concerns}) AS oldest
       LEFT JOIN readers ON id = reader_id
     ORDER BY since, channel, member`,
    values,
  );
  const items = rows.map(({ channel, member, count, since }) => {
    return { channel, member: member ?? undefined, count: count ?? undefined, since: since?.toISOString() };
  });
  return { total: rows[0]?.total ?? 0, items };
}

function lapsesOf({ chains }: Core, caller: Caller): Concerns {
  const scope = scopeOf(caller);
  const lapsed = chains.enablements.filter(
    ({ lapses, owner }) => lapses.length > 0 && (scope ?? owner.id) === owner.id,
  );
  const items = lapsed.slice(0, overviewLimits.concerns).map(({ channel, extension, lapses }) => {
    return { channel: channel.name, detail: `${extension.name}: ${lapses.join('; ')}` };
  });
  return { total: lapsed.length, items };
}
