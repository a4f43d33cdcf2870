import { filteringOf } from '../../admin-service/registry/filters.js';
import { moderatorsOf } from '../../admin-service/registry/rights.js';
import { onlyRow } from '../../platform/database.js';
import type { Core } from '../core.js';
import { describeBacklog } from '../delivery/backlog.js';
import { addresseeOf } from '../delivery/non-deliveries.js';
import { awaitScreening } from '../delivery/screening.js';
import { postNotices } from '../journal/notices.js';

/** Reminds owners and deputies of messages that have been held for long, and again after each further such time. */
export function heldReminding(core: Core): () => Promise<void> {
  let seenVersion: number | undefined;
  let restUntil = 0;
  return async () => {
    const { version } = core.view.state;
    if (version === seenVersion && performance.now() < restUntil) return;
    await remindOfHeld(core);
    // This goes through all that is held, so it lets a reminder be late by a thousandth of its time.
    const rows = await core.database.query<{ seconds: number }>(
      'SELECT min(remind_after_seconds) AS seconds FROM channels WHERE ended_at IS NULL',
    );
    const shortestMs = 1000 * onlyRow(rows).seconds;
    restUntil = performance.now() + Math.min(shortestMs / 1000, 60_000);
    seenVersion = version;
  };
}

async function remindOfHeld({ database }: Core): Promise<void> {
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

/**
 * Tells subscriber and owner of a backlog that has stood for too long, whatever the cause, and again after each
 * further such time. It goes by the survey of backlogs, which must have run since the last call.
 */
export async function reportStalls({ database, log, view }: Core): Promise<void> {
  const candidates = await database.query<{ id: number }>(
    'SELECT reader_id AS id FROM backlogs WHERE notice_at < now()',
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
