import { LRUCache } from 'lru-cache';
import type { Member } from '../../admin-service/registry/entities.js';
import { onlyRow } from '../../platform/database.js';
import { QuaysideError, unavailable } from '../../sdk/protocol/errors.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Core } from '../core.js';

const bytesInFlight = { perSender: 48 * MiB, overall: 128 * MiB };

/** How much a member may send just now: its quotas, and its share of this gateway's memory. */
export class Allowances {
  private readonly buckets = new Map<number, { messages: number; at: number }>();
  private readonly inFlight = new Map<number, number>();
  private overall = 0;
  private readonly stored = new LRUCache<number, number>({
    max: 10_000,
    ttl: 1000,
    noDeleteOnStaleGet: true,
    fetchMethod: (memberId) => this.measureStorage(memberId),
  });

  constructor(private readonly core: Core) {}

  /** Throws a retryable error, or returns the function to call once the messages have their answer. */
  admit(sender: Member, count: number, bytes: number): () => void {
    const own = this.inFlight.get(sender.id) ?? 0;
    if (own > bytesInFlight.perSender) {
      throw new QuaysideError('rate_limited', 'Too many bytes await an answer', { retryAfterMs: 100 });
    }
    if (this.overall > bytesInFlight.overall) throw unavailable('The gateway is overloaded');
    this.spend(sender, count);
    const add = (change: number): void => {
      this.overall += change;
      this.inFlight.set(sender.id, (this.inFlight.get(sender.id) ?? 0) + change);
    };
    add(bytes);
    return () => add(-bytes);
  }

  /** Goes by the last measurement, so that the send path never waits for one. */
  checkStorage(member: Member): void {
    const used = this.stored.get(member.id, { allowStale: true }) ?? 0;
    this.stored.fetch(member.id).catch(ignore);
    if (used >= this.core.view.quotasOf(member).storageBytes) throw this.storageError(member);
  }

  async storageLeft(member: Member): Promise<number> {
    return this.core.view.quotasOf(member).storageBytes - (await this.measureStorage(member.id));
  }

  storageError(member: Member): QuaysideError {
    const { storageBytes } = this.core.view.quotasOf(member);
    const detail = `The attachments and waiting messages of ${member.name} may take up ${storageBytes} bytes`;
    return new QuaysideError('storage_quota', detail, { retryAfterMs: 10_000 });
  }

  /** A token bucket that holds one second's worth. */
  private spend(sender: Member, count: number): void {
    const rate = this.core.view.quotasOf(sender).messagesPerSecond;
    const now = performance.now();
    const bucket = this.buckets.get(sender.id) ?? { messages: rate, at: now };
    const messages = Math.min(rate, bucket.messages + ((now - bucket.at) * rate) / 1000);
    if (messages < count) {
      const details = {
        burst: rate,
        retryAfterMs: Math.ceil(((Math.min(count, rate) - messages) * 1000) / rate),
      };
      throw new QuaysideError('rate_limited', `${sender.name} may send ${rate} messages a second`, details);
    }
    this.buckets.set(sender.id, { messages: messages - count, at: now });
  }

  private async measureStorage(memberId: number): Promise<number> {
    const rows = await this.core.database.query<{ bytes: number }>(
      `SELECT ((SELECT coalesce(sum(size), 0) FROM attachments WHERE uploader_id = $1)
         + (SELECT coalesce(sum(length(body)), 0) FROM pending
           WHERE sender_id = $1 AND sequence IS NULL AND redriven_to IS NULL AND enabled_id IS NULL)
         + (SELECT coalesce(sum(length(body)), 0) FROM transaction_messages WHERE sender_id = $1))::bigint AS bytes`,
      [memberId],
    );
    return onlyRow(rows).bytes;
  }
}
