import type { JournalPort, Mail, Traced } from '../../extensions/tracking/journal-port.js';
import { headerAt } from '../../sdk/protocol/batch.js';
import { type PackedHeaders, unpackHeaders } from '../../sdk/protocol/parcel.js';
import type { Core } from '../core.js';
import { maySee } from '../delivery/sight.js';
import { findMessage, longestEntry } from './lookup.js';
import { pastOf } from './past.js';
import { readersOf, standing, track } from './tracking.js';

const mailboxOfMember = `channels ON owner_id = "memberId" AND kind = 'mailbox' AND channels.ended_at IS NULL`;
const mailOfChannel = `SELECT sender_id AS "senderId", stream, number, count, sequence, position, recorded_at AS at, headers
  FROM journal WHERE channel_id = channels.id AND recorded_at <= $2`;

export function journalPort(core: Core): JournalPort {
  return {
    usageOf: (extension) => ({
      isEnabled: core.view.allExtensions().some(({ name }) => name === extension),
      version: core.view.state.version,
    }),

    find: (id) => trace(core, id),

    pastOf: (message) => pastOf(core.database, message),

    async headersOf(sql, spans) {
      const rows = await sql.query<{ headers: PackedHeaders | null; size: number; from: number; to: number }>(
        `SELECT headers, entry.count AS size, span.number - entry.number AS "from",
           span.number - entry.number + span.count AS "to"
         FROM unnest($1::text[], $2::bigint[], $3::integer[]) WITH ORDINALITY AS span (stream, number, count, place)
           LEFT JOIN LATERAL (SELECT number, count, headers FROM journal WHERE stream = span.stream COLLATE "C"
             AND number <= span.number AND number > span.number - ${longestEntry}
             AND number + count >= span.number + span.count AND redriven_to IS NULL
             ORDER BY number DESC, position DESC LIMIT 1) AS entry ON true
         ORDER BY place`,
        [
          spans.map(({ stream }) => stream),
          spans.map(({ number }) => number),
          spans.map(({ count }) => count),
        ],
      );
      return rows.map(({ headers, size, from, to }) =>
        headers ? unpackHeaders(headers, size).slice(from, to) : [],
      );
    },

    readersOf: (sql, ranges) =>
      sql.query(
        `SELECT id AS "readerId", member_id AS "memberId", "channelId",
           json_build_array(greatest(first, first_sequence), least(last, last_sequence)) AS sequences
         FROM json_to_recordset($1) AS range ("channelId" integer, first bigint, last bigint)
           JOIN readers ON channel_id = "channelId" AND greatest(first, first_sequence) <= least(last, last_sequence)
         ORDER BY id`,
        [JSON.stringify(ranges)],
      ),

    async channelsOpenTo(sql, memberId) {
      const rows = await sql.query<{ id: number }>(
        `SELECT id FROM channels WHERE owner_id = $1
         UNION SELECT channel_id FROM subscriptions WHERE member_id = $1 AND reader_id IS NOT NULL`,
        [memberId],
      );
      return rows.map(({ id }) => id);
    },

    progressOf: (sql, readerIds) =>
      sql.query(
        `SELECT id AS "readerId", handed_through AS "handedThrough", ended_at IS NOT NULL AS "hasEnded",
           jsonb_build_array(jsonb_build_array(0, settled_through)) || settled_above::jsonb AS settled
         FROM readers WHERE id = ANY ($1)`,
        [readerIds],
      ),

    unacknowledged: (sql, ranges) =>
      sql.query(
        `SELECT "readerId", sequence AS first, sequence + count - 1 AS last
         FROM json_to_recordset($1) AS range ("readerId" integer, first bigint, last bigint)
           JOIN non_deliveries ON reader_id = "readerId" AND sequence > range.first - ${longestEntry}
             AND sequence <= range.last AND sequence + count > range.first`,
        [JSON.stringify(ranges)],
      ),

    mailboxesAt: (sql, memberIds, time) =>
      sql.query(
        `SELECT "memberId", coalesce((SELECT sequence + count - 1 FROM journal WHERE channel_id = channels.id
           AND sequence IS NOT NULL AND recorded_at < $2 ORDER BY sequence DESC LIMIT 1), 0) AS through,
           coalesce((SELECT position FROM journal WHERE channel_id = channels.id
             AND status = 'relayed' AND recorded_at < $2 ORDER BY position DESC LIMIT 1), 0) AS "relayedThrough"
         FROM unnest($1::integer[]) AS "memberId" JOIN ${mailboxOfMember}`,
        [memberIds, time],
      ),

    async mailAfter(sql, from, until, take) {
      const rows = await sql.query<Omit<Mail, 'headers'> & { headers: PackedHeaders }>(
        `SELECT "memberId", channels.id AS "channelId", mail.*
         FROM json_to_recordset($1) AS start ("memberId" integer, through bigint, "relayedThrough" bigint)
           JOIN ${mailboxOfMember},
           LATERAL ((${mailOfChannel} AND sequence > through AND redriven_to IS NULL ORDER BY sequence LIMIT $3)
             UNION ALL (${mailOfChannel} AND status = 'relayed' AND position > "relayedThrough"
               ORDER BY position LIMIT $3)) AS mail
         ORDER BY position LIMIT $3`,
        [JSON.stringify(from), until, take],
      );
      return rows.map((row) => ({ ...row, headers: unpackHeaders(row.headers, row.count) }));
    },
  };
}

async function trace(core: Core, id: string): Promise<Traced | undefined> {
  const found = await findMessage(core.database, id);
  if (!found) return undefined;
  const { entry, index } = found;
  const readers = await readersOf(core.database, found);
  const tracking = await track(core, id, found);
  return {
    tracking,
    channelId: entry.channelId,
    senderId: entry.senderId,
    span: { stream: entry.stream, number: entry.number + index, count: 1 },
    header: headerAt(entry, index),
    recipients: readers.map((reader) => {
      const { readerId, memberId, sequence } = reader;
      return { readerId, memberId, sequence, member: core.view.member(memberId).name, ...standing(reader) };
    }),
    mayBeSeenBy: (memberId) => maySee(core, memberId, found),
  };
}
