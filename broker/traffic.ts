import type { Chains } from '../admin-service/extensions/chains.js';
import type { Traffic } from '../admin-service/registry/traffic.js';
import { countRows, onlyRow } from '../platform/database.js';
import {
  countUnsettled,
  countUnsettledBySender,
  describeBacklog,
  oldestUnsettled,
} from './delivery/backlog.js';
import { discard } from './delivery/dead-letters.js';
import { type Addressee, failRequests, tallyParts, tellSenders } from './delivery/non-deliveries.js';
import { awaitScreening } from './delivery/screening.js';
import { laneOf } from './interceptor/submission.js';
import { rejectAllWaiting } from './journal/held.js';
import { postNotices } from './journal/notices.js';
import { record } from './journal/recording.js';

/** The message path's side of a change to the registry. */
export const trafficOf = (chains: Chains): Traffic => ({
  async openChannel(sql, channel) {
    await sql.query('INSERT INTO channel_heads (channel_id, lane) VALUES ($1, $2)', [
      channel.id,
      laneOf(channel),
    ]);
  },

  async countWaiting(sql, { id: channelId }) {
    let waiting = await countRows(
      sql,
      'pending WHERE channel_id = $1 AND sequence IS NULL AND redriven_to IS NULL',
      channelId,
    );
    for (const { id, channel, extension, settings } of chains.on(channelId).enablements) {
      if (channel.id === channelId)
        waiting += (await extension.countKept?.(sql, { id, channelId, settings })) ?? 0;
    }
    return waiting;
  },

  async closeChannel(sql, channel, reason) {
    await record(sql, chains.on(channel.id).recorders, await rejectAllWaiting(sql, channel, reason));
  },

  async startReading(sql, channel, memberId) {
    const rows = await sql.query<{ id: number }>(
      `INSERT INTO readers (channel_id, member_id, first_sequence, settled_through, handed_through)
       SELECT $1, $2, last_sequence + 1, last_sequence, last_sequence FROM channel_heads WHERE channel_id = $1
       RETURNING id`,
      [channel.id, memberId],
    );
    return onlyRow(rows).id;
  },

  async countUndelivered(sql, readerId) {
    await sql.query('SELECT FROM readers WHERE id = $1 FOR NO KEY UPDATE', [readerId]);
    const deadLetters = await countRows(
      sql,
      `non_deliveries WHERE reader_id = $1 AND status = 'dead-lettered'`,
      readerId,
    );
    const redriven = await countRows(
      sql,
      'pending WHERE redriven_to = $1 AND due_at IS NOT NULL AND sequence IS NULL',
      readerId,
    );
    return deadLetters + redriven + (await countUnsettled(sql, readerId, 'without notices'));
  },

  async endReading(sql, readerId, reason) {
    const rows = await sql.query<Addressee>(
      `UPDATE readers SET ended_at = now(), end_reason = $2, last_sequence = head.last_sequence
       FROM channel_heads AS head WHERE id = $1 AND head.channel_id = readers.channel_id
       RETURNING id AS "readerId", (SELECT name FROM channels WHERE id = readers.channel_id) AS channel,
         (SELECT name FROM members WHERE id = member_id) AS member`,
      [readerId, reason],
    );
    const addressee = onlyRow(rows);
    const parts = await oldestUnsettled(sql, readerId, 1000);
    const tally = tallyParts(parts);
    for (const { senderId, count } of await countUnsettledBySender(sql, readerId))
      tally.setCount(senderId, count);
    await tellSenders(sql, addressee, tally, { status: 'discarded', reason });
    await failRequests(sql, addressee, parts, { status: 'discarded', reason });
    await discard(sql, addressee, reason);
  },

  awaitScreening,
  describeBacklog,

  notify: (sql, to, notice) => postNotices(sql, [{ to, notice }]),
});
