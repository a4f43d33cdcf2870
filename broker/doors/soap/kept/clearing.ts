import type { Database, Sql } from '../../../../platform/database.js';
import { headerAt } from '../../../../sdk/protocol/batch.js';
import { MiB } from '../../../../sdk/protocol/limits.js';
import { findMessage } from '../../../journal/lookup.js';
import { insertPending } from '../../../journal/pending.js';

/** For requests that are in no sequence. The time in which a reply is kept counts from its request's deadline. */
const keyedLimits = { unfetched: '10 s', kept: '1 hour', bytesPerMember: 64 * MiB } as const;
/** Each may have a body of the largest size. */
const atOnce = 8;

/** In SQL: a row of `kept_replies` has a reply that its requester is not known to have had. */
export const isOwedSql = '(body IS NOT NULL AND NOT is_passed_on)';

/** Publishes in their mailboxes the replies that nobody has come for, and those whose sequence has ended. */
export async function mailUnfetched(database: Database): Promise<void> {
  const due = `SELECT caller FROM kept_replies WHERE ${isOwedSql} AND CASE WHEN sequence_id IS NULL
      THEN ended_at < now() - interval '${keyedLimits.unfetched}'
      ELSE (SELECT state = 'terminated' FROM sequences WHERE id = sequence_id) END
    ORDER BY ended_at LIMIT ${atOnce}`;
  while ((await database.query(due)).length > 0) {
    await database.transaction(async (sql) => {
      const replies = await sql.query<{ ending: { reply: { id: string } }; body: Buffer }>(
        `WITH passed AS (
           UPDATE kept_replies SET is_passed_on = true WHERE caller IN (${due}) AND NOT is_passed_on
           RETURNING ending, body, ended_at)
         SELECT ending, body FROM passed ORDER BY ended_at`,
      );
      for (const { ending, body } of replies) await mail(sql, ending.reply.id, body);
    });
  }
}

async function mail(sql: Sql, id: string, body: Buffer): Promise<void> {
  const found = await findMessage(sql, id);
  // Otherwise it has reached the mailbox by itself, as after a crash.
  if (found?.entry.status !== 'relayed') return;
  const { channelId, senderId, stream, sentAt, number } = found.entry;
  const contents = { headers: [headerAt(found.entry, found.index)], sizes: [body.length], bodies: body };
  const batch = { senderId, stream, sentAt, number: number + found.index, ...contents };
  await insertPending(sql, [{ channelId, batch, approved: true, dueInSeconds: 0, stage: 'numbering' }]);
}

/** Those of a sequence go with it instead. */
export async function forgetKeyedReplies(sql: Sql): Promise<void> {
  await sql.query(
    `DELETE FROM kept_replies WHERE caller IN (
       SELECT caller FROM (
         SELECT caller, deadline,
           sum(1024 + coalesce(length(body), 0)) OVER (PARTITION BY member_id ORDER BY deadline DESC) AS bytes
         FROM kept_replies WHERE sequence_id IS NULL AND ending IS NOT NULL AND NOT ${isOwedSql}) AS settled
       WHERE deadline < now() - interval '${keyedLimits.kept}' OR (deadline < now() AND bytes > $1))`,
    [keyedLimits.bytesPerMember],
  );
}
