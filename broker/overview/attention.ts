import { onlyRow, type Sql } from '../../platform/database.js';
import type { Caller } from '../../platform/http/route.js';
import { type Attention, type Concerns, overviewLimits } from '../../sdk/protocol/api/overview.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import type { Core } from '../core.js';
import { oldestPerReaderSql } from '../upkeep/reminders.js';
import { overseesReaderSql, scopeOf } from './scope.js';

const subscription = 'channels.name AS channel, readers.member_id';
const withReader = `JOIN readers ON readers.id = reader_id AND readers.ended_at IS NULL
  JOIN channels ON channels.id = readers.channel_id`;
const isOneOf = (channels: string): string =>
  `($1::integer IS NULL OR channel_id = ANY (ARRAY(SELECT id FROM channels WHERE ${channels})))`;

/** Most members leave the gateway's notices unread, so a mailbox counts only if other mail is near its front. */
const backlogs = `
  SELECT ${subscription}, NULL::bigint AS count, oldest.recorded_at AS since FROM ${oldestPerReaderSql}
    AND ${overseesReaderSql('readers.id')} AND (channels.kind = 'ordinary' OR EXISTS (
      SELECT FROM (SELECT sender_id FROM journal WHERE channel_id = channels.id AND sequence > settled_through
        ORDER BY sequence LIMIT 100) AS mail
      WHERE sender_id <> (SELECT id FROM members WHERE key = '${noticeSender}' AND ended_at IS NULL)))`;

/** Each selects `channel`, `member_id`, `count` and `since`. */
const queries = {
  held: `
    SELECT name AS channel, NULL::integer AS member_id, count, since FROM channels JOIN (
      SELECT channel_id AS id, count(*), to_timestamp(min(sent_at) / 1000.0) AS since FROM pending
      WHERE due_at IS NULL AND NOT approved AND ${isOneOf('owner_id = $1 OR deputy_ids @> to_jsonb($1)')}
      GROUP BY 1) AS held USING (id)`,
  deadLetters: `
    SELECT ${subscription}, count, since FROM (
      SELECT reader_id, count(*), min(ended_at) AS since FROM non_deliveries
      WHERE status = 'dead-lettered' AND ${overseesReaderSql('reader_id')} GROUP BY 1) AS dead ${withReader}`,
  routerDeadLetters: `
    SELECT name AS channel, NULL::integer AS member_id, count, since FROM channels JOIN (
      SELECT channel_id AS id, count(*), min(at) AS since FROM router_dead_letters
      WHERE ${isOneOf('owner_id = $1')} GROUP BY 1) AS dead USING (id)
    WHERE ended_at IS NULL`,
  backlogs,
  stalled: `${backlogs} AND oldest.recorded_at <= now() - stall_after_seconds * interval '1 s'`,
  failingWebhooks: `
    SELECT ${subscription}, NULL::bigint AS count, failing_since AS since FROM webhooks ${withReader}
    WHERE webhooks.failures > 0 AND ${overseesReaderSql('reader_id')}`,
};

/** What waits for a person, as far as the caller may know of it. */
export async function readAttention(core: Core, caller: Caller): Promise<Attention> {
  const { database } = core;
  const load = (kind: keyof typeof queries): Promise<Concerns> => concernsOf(database, queries[kind], caller);
  const { at, requests } = onlyRow(
    await database.query<{ at: Date; requests: number }>(
      `SELECT now() AS at, count(*) AS requests FROM requests WHERE status = 'pending'
         AND (channel_id = ANY (ARRAY(SELECT id FROM channels WHERE owner_id = $1)) OR ($2 AND channel_id IS NULL))`,
      [caller.id, caller.isAdministrator && !caller.isAuditor],
    ),
  );
  // One after another, so that an open console takes one connection from the message path and not six.
  return {
    at: at.toISOString(),
    held: await load('held'),
    deadLetters: await load('deadLetters'),
    routerDeadLetters: await load('routerDeadLetters'),
    backlogs: await load('backlogs'),
    stalled: await load('stalled'),
    failingWebhooks: await load('failingWebhooks'),
    lapses: lapsesOf(core, caller),
    requests,
  };
}

async function concernsOf(sql: Sql, query: string, caller: Caller): Promise<Concerns> {
  const rows = await sql.query<{
    channel: string;
    member: string | null;
    count: number | null;
    since: Date | null;
    total: number;
  }>(
    `SELECT channel, (SELECT name FROM members WHERE id = member_id) AS member, count, since,
       (sum(coalesce(count, 1)) OVER ())::bigint AS total
     FROM (${query}) AS concern ORDER BY since, channel, member_id LIMIT ${overviewLimits.concerns}`,
    [scopeOf(caller)],
  );
  const items = rows.map(({ channel, member, count, since }) => {
    return { channel, member: member ?? undefined, count: count ?? undefined, since: since?.toISOString() };
  });
  return { total: rows[0]?.total ?? 0, items };
}

function lapsesOf({ chains }: Core, caller: Caller): Concerns {
  const scope = scopeOf(caller);
  const lapsed = chains.links.filter(
    ({ lapses, owner }) => lapses.length > 0 && (scope ?? owner.id) === owner.id,
  );
  const items = lapsed.slice(0, overviewLimits.concerns).map(({ channel, extension, lapses }) => {
    return { channel: channel.name, detail: `${extension.name}: ${lapses.join('; ')}` };
  });
  return { total: lapsed.length, items };
}
