import type { Sql } from '../../platform/database.js';
import type { Host } from '../built-in.js';
import type { Audience } from './audience.js';
import { credit } from './conditions.js';
import type { Mailbox } from './journal-port.js';
import { insertRuns, isPublication, type RunWithHeaders } from './runs.js';

const mailPerTransaction = 500;

/**
 * Counts messages as replies. One counts only for a watcher that could read it or owns its channel, so a condition
 * tells nobody of others' messages. One that an ally sent as its alliance counts for both.
 */
export async function creditReplies(
  { directory }: Host,
  sql: Sql,
  verdicts: RunWithHeaders[],
  audience: Audience,
): Promise<void> {
  const runs = verdicts.filter((run) => run.status === 'relayed' || isPublication(run));
  const awaited = `tracking_conditions WHERE status = 'open' AND expect = 'reply'`;
  if (runs.length === 0 || (await sql.query(`SELECT FROM ${awaited} LIMIT 1`)).length === 0) return;
  const rows = runs.map((run) => ({
    at: run.at,
    senderId: run.senderId,
    audience: [directory.ownerIdOf(run.channelId), ...(isPublication(run) ? audience.recipientsOf(run) : [])],
    replies: [...new Set(run.headers)]
      .filter(({ correlationId }) => correlationId !== undefined)
      .map(({ correlationId, marks }) => ({
        correlationId,
        actingId: marks?.actingMember && directory.member(marks.actingMember)?.id,
      })),
  }));
  await credit(
    sql,
    `SELECT id, member
     FROM (SELECT "correlationId", member, audience, array_agg(at) AS times
         FROM json_to_recordset($1) AS run (at timestamptz, "senderId" integer, audience integer[], replies json),
           json_to_recordset(replies) AS reply ("correlationId" text, "actingId" integer),
           unnest(array_remove(ARRAY["senderId", "actingId"], NULL)) AS member
         GROUP BY 1, 2, 3) AS reply,
       LATERAL (SELECT id FROM ${awaited} AND correlation_id = "correlationId" COLLATE "C"
         AND member = ANY (parties) AND member <> ALL (fulfilled_by) AND watcher_id = ANY (audience)
         AND EXISTS (SELECT FROM unnest(times) AS at WHERE at > published_at AND at <= deadline) OFFSET 0) AS answered`,
    [JSON.stringify(rows)],
  );
}

/** From `since` on, what comes to these members' mailboxes with a correlation id is tracked too, as it may be a reply. */
export async function followMailboxes(
  { journal }: Host,
  sql: Sql,
  memberIds: number[],
  since: Date,
): Promise<void> {
  await sql.query(
    `INSERT INTO tracking_mailboxes (member_id, through, relayed_through, needed_at)
     SELECT *, now() FROM json_to_recordset($1) AS mailbox ("memberId" integer, through bigint, "relayedThrough" bigint)
     ON CONFLICT (member_id) DO UPDATE SET needed_at = now()`,
    [JSON.stringify(await journal.mailboxesAt(sql, [...new Set(memberIds)], since))],
  );
}

/** Makes runs of some of what has come to the followed mailboxes. Returns whether there may be more. */
export async function collectMail(host: Host, sql: Sql, until: Date): Promise<boolean> {
  const mailboxes = await sql.query<Mailbox>(
    'SELECT member_id AS "memberId", through, relayed_through AS "relayedThrough" FROM tracking_mailboxes',
  );
  const mail = await host.journal.mailAfter(sql, mailboxes, until, mailPerTransaction);
  if (mail.length === 0) return false;
  const correlated = mail.filter(({ headers }) =>
    headers.some(({ correlationId }) => correlationId !== undefined),
  );
  await insertRuns(
    sql,
    correlated.map((run) => ({
      ...run,
      headers: undefined,
      status: run.sequence === null ? 'relayed' : 'published',
      isFirst: true,
    })),
  );
  await sql.query(
    `UPDATE tracking_mailboxes SET through = coalesce(last, through), relayed_through = coalesce(relayed, relayed_through)
     FROM (SELECT member, max(last) AS last, max(position) FILTER (WHERE last IS NULL) AS relayed
       FROM unnest($1::integer[], $2::bigint[], $3::bigint[]) AS mail (member, last, position)
       GROUP BY member) AS collected
     WHERE member_id = member`,
    [
      mail.map(({ memberId }) => memberId),
      mail.map(({ sequence, count }) => sequence && sequence + count - 1),
      mail.map(({ position }) => position),
    ],
  );
  return mail.length === mailPerTransaction;
}
