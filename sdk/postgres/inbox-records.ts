import type { Message } from '../message.js';
import { type Client, rowsOf } from './database.js';
import { rememberedDays } from './remembered.js';

const pruneEveryMs = 3_600_000;
const rowsPerStatement = 5000;

/** Which messages of one channel a member has handled. */
export class InboxRecords {
  private prunedAt = -Infinity;

  constructor(
    private readonly database: Client,
    private readonly member: string,
    private readonly channel: string,
    private readonly keepDays: number,
  ) {}

  /** Returns false if the message has a record. If another transaction is making one, it waits for that to end. */
  async add(transaction: Client, { id, sentAt }: Message): Promise<boolean> {
    // An idempotency key that has lapsed can give a new message the id of an old one.
    const added = await rowsOf(
      transaction,
      `INSERT INTO quayside_app.inbox (member, channel, message_id, sent_at) VALUES ($1, $2, $3, $4)
       ON CONFLICT (member, channel, message_id) DO UPDATE SET sent_at = excluded.sent_at, handled_at = now()
         WHERE excluded.sent_at > inbox.sent_at + interval '${rememberedDays} days'
       RETURNING quayside_app.commit_durably()`,
      [this.member, this.channel, id, sentAt],
    );
    return added.length > 0;
  }

  /** Whether the message may have come before, so long ago that its record is gone. A redrive says that it is wanted. */
  async mayHaveForgotten(transaction: Client, message: Message): Promise<boolean> {
    const isRepeated = message.marks?.replayOf !== undefined || (message.redelivered && !message.redriven);
    if (!isRepeated) return false;
    const horizons = await rowsOf(
      transaction,
      'SELECT FROM quayside_app.inbox_horizons WHERE member = $1 AND channel = $2 AND forgotten_through >= $3',
      [this.member, this.channel, message.sentAt],
    );
    return horizons.length > 0;
  }

  async pruneIfDue(): Promise<void> {
    if (performance.now() - this.prunedAt < pruneEveryMs) return;
    this.prunedAt = performance.now();
    while (await this.pruneSome());
  }

  private async pruneSome(): Promise<boolean> {
    const moved = await rowsOf(
      this.database,
      `WITH pruned AS (
         DELETE FROM quayside_app.inbox WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM quayside_app.inbox
           WHERE member = $1 AND channel = $2 AND handled_at < now() - $3 * interval '1 day'
           ORDER BY handled_at LIMIT ${rowsPerStatement} FOR UPDATE SKIP LOCKED))
         RETURNING sent_at)
       INSERT INTO quayside_app.inbox_horizons AS horizon SELECT $1, $2, max(sent_at) FROM pruned HAVING count(*) > 0
       ON CONFLICT (member, channel) DO UPDATE
         SET forgotten_through = greatest(horizon.forgotten_through, excluded.forgotten_through)
       RETURNING 1`,
      [this.member, this.channel, this.keepDays],
    );
    return moved.length > 0;
  }
}
