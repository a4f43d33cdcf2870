/* To find each backlog's oldest message takes a look into the journal, so the table `backlogs` keeps what was found. */
import type { Database, Sql } from '../../platform/database.js';
import { caughtUpThroughSql, isFromMemberSql } from '../delivery/backlog.js';
import { isAddressedToSql } from '../delivery/entitlement.js';
import { isBeyondSql } from '../journal/lookup.js';
import { hasChangedSql, takeMark } from './changes.js';

const oldestUsable = `interval '5 s'`;
const stallTime = `stall_after_seconds * interval '1 s'`;

/**
 * The rows of `backlogs` as they should be now. Most members leave the gateway's notices unread, so a mailbox is
 * notable only if other mail is near its front. A notice about a stalled mailbox would only join it, so none is due.
 */
const presentSql = `
  SELECT readers.id AS reader_id, channel_id, member_id, owner_id, kind = 'mailbox' AS is_mailbox,
    kind = 'ordinary' OR EXISTS (
      SELECT FROM (SELECT sender_id FROM journal WHERE channel_id = channels.id AND sequence > settled_through
        ORDER BY sequence LIMIT 100) AS journal WHERE ${isFromMemberSql}) AS is_notable,
    since, since + ${stallTime} AS stalls_at,
    CASE WHEN kind = 'ordinary' THEN greatest(stall_noticed_at, since) + ${stallTime} END AS notice_at
  FROM readers JOIN channel_heads AS head USING (channel_id) JOIN channels ON channels.id = channel_id,
    LATERAL (SELECT recorded_at AS since FROM journal WHERE ${isBeyondSql(caughtUpThroughSql)}
      AND ${isAddressedToSql} ORDER BY sequence LIMIT 1) AS oldest
  WHERE readers.ended_at IS NULL AND head.last_sequence > settled_through`;

/** Further messages change nothing about a backlog that is notable already. */
const changedReadersSql = `
  SELECT id FROM readers WHERE ${hasChangedSql('readers')}
  UNION SELECT id FROM readers WHERE ended_at IS NULL
    AND channel_id = ANY (ARRAY(SELECT id FROM channels WHERE ${hasChangedSql('channels')}))
  UNION SELECT id FROM readers WHERE ended_at IS NULL
    AND channel_id = ANY (ARRAY(SELECT channel_id FROM channel_heads WHERE ${hasChangedSql('channel_heads')}))
    AND NOT EXISTS (SELECT FROM backlogs WHERE reader_id = readers.id AND is_notable OFFSET 0)`;

/** Keeps `backlogs` up to date. Its first run looks at every reader, and later ones at those that may have changed. */
export class BacklogSurvey {
  private mark: string | undefined;

  constructor(private readonly database: Database) {}

  async run(): Promise<void> {
    this.mark = await this.database.transaction(async (sql) => {
      // This also makes gateways take turns.
      await sql.query('UPDATE backlog_survey SET at = now()');
      const mark = await takeMark(sql);
      const ids = (await sql.query<{ id: number }>(changedReadersSql, [this.mark])).map(({ id }) => id);
      if (ids.length > 0) {
        await sql.query('DELETE FROM backlogs WHERE reader_id = ANY ($1)', [ids]);
        await sql.query(`INSERT INTO backlogs ${presentSql} AND readers.id = ANY ($1)`, [ids]);
      }
      return mark;
    });
  }
}

/** What to select backlogs from, with `is_stalled`: the survey if it is recent, and otherwise the journal itself. */
export async function backlogsSource(sql: Sql): Promise<string> {
  const [survey] = await sql.query<{ at: Date }>(
    `SELECT at FROM backlog_survey WHERE at BETWEEN now() - ${oldestUsable} AND now()`,
  );
  const [rows, time] = survey ? ['backlogs', `'${survey.at.toISOString()}'`] : [`(${presentSql})`, 'now()'];
  return `(SELECT *, stalls_at <= ${time} AS is_stalled FROM ${rows} AS backlogs) AS backlogs`;
}
