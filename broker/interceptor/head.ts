import type { Sql } from '../../platform/database.js';
import { RangeSet } from '../../sdk/protocol/ranges.js';
import { isArriving } from '../journal/pending.js';

/** How far one channel has got, as its interceptor knows it. */
export class Head {
  /** What RabbitMQ has confirmed into the readers' queues. */
  readonly confirmed: RangeSet;
  /** That, and what this interceptor has published since it started. */
  readonly published: RangeSet;
  /** What an earlier interceptor numbered; any of it that is unconfirmed must come again from the owner queue. */
  readonly inheritedThrough: number;

  constructor(
    readonly channelId: number,
    public lastSequence: number,
    /** How much of `confirmed` PostgreSQL knows of. Only that is acknowledged to the owner queue. */
    public storedThrough: number,
    /** Senders that may have messages in pending rows, which their next ones must not overtake. */
    readonly waitingSenders: Set<number>,
  ) {
    this.confirmed = new RangeSet([[0, storedThrough]]);
    this.published = new RangeSet([[0, storedThrough]]);
    this.inheritedThrough = lastSequence;
  }
}

/** Pending rows that their sender's next message must not overtake. One that is approved for a time of its own stands aside. */
export const isInLine = `sequence IS NULL AND redriven_to IS NULL AND (NOT approved OR (not_before IS NULL AND NOT ${isArriving}))`;

/** The heads of the given channels, or else of those in a lane that have unconfirmed messages. */
export async function loadHeads(
  sql: Sql,
  which: { channelIds: number[] } | { lane: number },
): Promise<Head[]> {
  const rows = await sql.query<{ channelId: number; last: number; confirmed: number; senders: number[] }>(
    `SELECT channel_id AS "channelId", last_sequence AS last, confirmed_through AS confirmed,
       ARRAY(SELECT DISTINCT sender_id FROM pending WHERE channel_id = head.channel_id AND ${isInLine}) AS senders
     FROM channel_heads AS head
     WHERE ${'lane' in which ? 'lane = $1 AND confirmed_through < last_sequence' : 'channel_id = ANY ($1)'}`,
    ['lane' in which ? which.lane : which.channelIds],
  );
  return rows.map((row) => new Head(row.channelId, row.last, row.confirmed, new Set(row.senders)));
}

export async function isWaiting(sql: Sql, channelId: number, senderId: number): Promise<boolean> {
  const rows = await sql.query(
    `SELECT FROM pending WHERE channel_id = $1 AND sender_id = $2 AND ${isInLine} LIMIT 1`,
    [channelId, senderId],
  );
  return rows.length > 0;
}
