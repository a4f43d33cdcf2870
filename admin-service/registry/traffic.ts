import type { Sql } from '../../platform/database.js';
import type { Backlog } from '../../sdk/protocol/api/channels.js';
import type { Notice } from '../../sdk/protocol/notices.js';
import type { Channel } from './entities.js';

/**
 * What the registry needs from the message path. Each call takes part in the registry's transaction,
 * which has locked the channel, so no message is numbered in between.
 */
export interface Traffic {
  openChannel(sql: Sql, channel: Channel): Promise<void>;
  /** Messages that wait to be published, and would be rejected if the channel closed. */
  countWaiting(sql: Sql, channel: Channel): Promise<number>;
  /** Rejects what waits to be published, and tells its senders. */
  closeChannel(sql: Sql, channel: Channel, reason: string): Promise<void>;
  /** Returns a reader that gets every message published from now on. */
  startReading(sql: Sql, channel: Channel, memberId: number): Promise<number>;
  /** Members' messages that a reader has yet to acknowledge, dead letters included. Notices do not count. */
  countUndelivered(sql: Sql, readerId: number): Promise<number>;
  /** Discards what is undelivered, and tells its senders. */
  endReading(sql: Sql, readerId: number, reason: string): Promise<void>;
  /** Gives the filters with this key a moment to catch up. Unlike the others, it is called outside a transaction. */
  awaitScreening(sql: Sql, readerId: number, key: string): Promise<void>;
  describeBacklog(sql: Sql, channel: Channel, readerId: number | null): Promise<Backlog>;
  /** Sends a notice, to a member's mailbox or a pre-defined channel, if the transaction commits. */
  notify(sql: Sql, to: { memberId: number } | { channelId: number }, notice: Notice): Promise<void>;
}
