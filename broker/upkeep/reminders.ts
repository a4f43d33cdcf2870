import { filteringOf } from '../../admin-service/registry/filters.js';
import { moderatorsOf } from '../../admin-service/registry/rights.js';
import type { Core } from '../core.js';
import { caughtUpThroughSql, describeBacklog } from '../delivery/backlog.js';
import { isAddressedToSql } from '../delivery/entitlement.js';
import { addresseeOf } from '../delivery/non-deliveries.js';
import { awaitScreening } from '../delivery/screening.js';
import { isBeyondSql } from '../journal/lookup.js';
import { postNotices } from '../journal/notices.js';

/** Reminds owners and deputies of messages that have been held for long, and again after each further such time. */
export async function remindOfHeld({ database }: Core): Promise<void> {
  await database.transaction(async (sql) => {
    const channels = await sql.query<{
      ownerId: number;
      deputyIds: number[];
      channel: string;
      count: number;
      oldest: number;
    }>(
      `UPDATE channel_heads SET reminded_at = now()
       FROM channels, (SELECT channel_id, count(*), min(sent_at) AS oldest FROM pending
         WHERE due_at IS NULL AND NOT approved GROUP BY channel_id) AS held
       WHERE channel_heads.channel_id = held.channel_id AND id = held.channel_id
         AND greatest(reminded_at, to_timestamp(oldest / 1000.0)) < now() - remind_after_seconds * interval '1 s'
       RETURNING owner_id AS "ownerId", deputy_ids AS "deputyIds", name AS channel, held.count, oldest`,
    );
    await postNotices(
      sql,
      channels.flatMap(({ channel, count, oldest, ...moderators }) =>
        moderatorsOf(moderators).map((memberId) => ({
          to: { memberId },
          notice: {
            type: 'quayside.message.held-reminder',
            body: { channel, count, oldestSentAt: new Date(oldest).toISOString() },
          },
        })),
      ),
    );
  });
}

/** Joins `readers` and `channels` to `oldest`, the time at which each reader's oldest unsettled message was published. */
export const oldestPerReaderSql = `
  readers JOIN channel_heads AS head USING (channel_id) JOIN channels ON channels.id = channel_id,
  LATERAL (SELECT recorded_at FROM journal WHERE ${isBeyondSql(caughtUpThroughSql)}
    AND ${isAddressedToSql} ORDER BY sequence LIMIT 1) AS oldest
  WHERE readers.ended_at IS NULL AND head.last_sequence > settled_through`;

/**
 * Tells subscriber and owner of a backlog that has stood for too long, whatever the cause, and again after each
 * further such time. A notice about a stalled mailbox would only join it, so those show in metrics and status alone.
 */
export async function reportStalls({ database, log, view }: Core): Promise<void> {
  const candidates = await database.query<{ id: number }>(
    `SELECT readers.id FROM ${oldestPerReaderSql} AND channels.kind = 'ordinary'
       AND greatest(stall_noticed_at, oldest.recorded_at) < now() - stall_after_seconds * interval '1 s'`,
  );
  for (const { id } of candidates) {
    const reader = view.reader(id);
    if (!reader) continue;
    const channel = view.channel(reader.channelId);
    const rules = filteringOf(view, reader);
    if (rules) await awaitScreening(database, id, rules.key);
    const { stalled, messages, oldestAgeSeconds, blocking } = await describeBacklog(database, channel, id);
    if (!stalled || !blocking || oldestAgeSeconds === null) continue;
    const { member } = addresseeOf(view, reader);
    const body = { channel: channel.name, member, messages, oldestAgeSeconds, blockingId: blocking.id };
    const notice = { type: 'quayside.subscription.stalled', body } as const;
    log.warn('A subscription is stalled', body);
    await database.transaction(async (sql) => {
      await sql.query('UPDATE readers SET stall_noticed_at = now() WHERE id = $1', [id]);
      await postNotices(
        sql,
        [...new Set([reader.memberId, channel.ownerId])].map((memberId) => ({ to: { memberId }, notice })),
      );
    });
  }
}
