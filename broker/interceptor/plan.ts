import type { Channel } from '../../admin-service/registry/entities.js';
import type { Reader } from '../../admin-service/registry/view.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { idsPerNotice, noticeSender } from '../../sdk/protocol/notices.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { isAddressedTo } from '../delivery/entitlement.js';
import { type Entry, idsOf, rejection } from '../journal/entry.js';
import { endingNotice } from '../journal/held.js';
import { loneStream } from '../journal/identity.js';
import { type Posting, Tally } from '../journal/notices.js';
import type { Waiting } from '../journal/pending.js';
import type { Release } from './due.js';
import type { Head } from './head.js';

/** Long enough for the verdict to reach a sender that is still waiting, which makes the notice needless. */
const rejectionNoticeDelaySeconds = 10;

/**
 * What one journal commit will do to one channel, under one version of its rights.
 * Nothing outside it changes until the commit has succeeded, so a plan can be thrown away.
 */
export class ChannelPlan {
  readonly entries: Entry[] = [];
  readonly waiting: Waiting[] = [];
  /** Pending rows with the sequence that each now has, or null for those that end here. */
  readonly released: { position: number; sequence: number | null }[] = [];
  /** For the fan-out exchange, in order. */
  readonly publications: Batch[] = [];
  readonly waitingSenders: Set<number>;
  lastSequence: number;
  private readonly rejections: Posting[] = [];
  private readonly held = new Map<string, Tally>();

  constructor(
    readonly head: Head,
    readonly channel: Channel,
    readonly readers: readonly Reader[],
    /** Whether the journal must keep the bodies too. */
    private readonly keepsBodies: boolean,
  ) {
    this.lastSequence = head.lastSequence;
    this.waitingSenders = new Set(head.waitingSenders);
  }

  get postings(): Posting[] {
    const to = { memberId: this.channel.ownerId };
    const heldNotices = [...this.held].flatMap(([sender, tally]) =>
      tally.postings((about) => ({
        type: 'quayside.message.held',
        body: { channel: this.channel.name, sender, ...about },
      })),
    );
    return [...this.rejections, ...heldNotices.map((posting) => ({ ...posting, to }))];
  }

  /** The rejection of messages that cannot be published as things stand, whoever sent them. */
  obstacle(batch: Batch): Outcome | undefined {
    const { length } = batch.sizes;
    if (this.channel.endedAt) return rejection(length, 'channel', 'The channel was destroyed');
    if (this.channel.allowUnread || this.countRecipients(batch) > 0) return undefined;
    const detail = `Nobody could read the message: no other member has the right to read ${this.channel.name}`;
    return rejection(length, 'readers', detail);
  }

  publish(batch: Batch, isArrival: boolean): Entry {
    const sequence = this.lastSequence + 1;
    const numbered = numberedAs(batch, sequence);
    this.lastSequence += batch.sizes.length;
    this.publications.push(numbered);
    const outcome = {
      count: batch.sizes.length,
      status: 'published',
      sequence,
      recipients: this.countRecipients(batch),
    } as const;
    const entry = this.record(batch, isArrival, 'published', outcome);
    if (this.keepsBodies) entry.kept = numbered;
    return entry;
  }

  /** Messages that are `approved` wait only for their sender's earlier ones. */
  hold(batch: Batch, approved: boolean): Entry {
    this.waiting.push({ channelId: this.channel.id, batch, approved });
    this.waitingSenders.add(batch.senderId);
    if (!approved) {
      const tally = this.held.get(batch.sender) ?? new Tally();
      this.held.set(batch.sender, tally);
      tally.add(batch.senderId, idsOf(batch));
    }
    return this.record(batch, true, 'held', { count: batch.sizes.length, status: 'held' });
  }

  /** `postponed` collects the notices that are needless if the sender gets the verdict directly. */
  reject(batch: Batch, outcome: Outcome, postponed?: string[], status: Entry['status'] = 'rejected'): Entry {
    if (outcome.status === 'rejected' && batch.sender !== noticeSender) {
      const { rejectedBy: by = '', detail: reason } = outcome.problem;
      const about = { count: outcome.count, ids: idsOf(batch).slice(0, idsPerNotice) };
      const stream = loneStream();
      postponed?.push(stream);
      this.rejections.push({
        to: { memberId: batch.senderId },
        notice: endingNotice(this.channel, { status: 'rejected', by, reason }, about),
        postponed: postponed && { stream, seconds: rejectionNoticeDelaySeconds },
      });
    }
    return this.record(batch, postponed !== undefined, status, outcome);
  }

  release({ batch, positions }: Release): void {
    const obstacle = this.obstacle(batch);
    const first = this.lastSequence + 1;
    if (!obstacle) this.publish(batch, false);
    else if (batch.redrivenTo === undefined) this.reject(batch, obstacle);
    positions.forEach((position, index) =>
      this.released.push({ position, sequence: obstacle ? null : first + index }),
    );
  }

  record(batch: Batch, isArrival: boolean, status: Entry['status'], outcome: Outcome): Entry {
    const { senderId, stream, number, sentAt, headers, redrivenTo } = batch;
    const entry = {
      channelId: this.channel.id,
      senderId,
      stream,
      number,
      sentAt,
      headers,
      redrivenTo,
      isArrival,
      status,
      outcome,
    };
    this.entries.push(entry);
    return entry;
  }

  private countRecipients(batch: Batch): number {
    let count = 0;
    for (const reader of this.readers) if (isAddressedTo(reader, batch)) count++;
    return count;
  }
}

/** Leaves behind what only the owner queue needed. */
export function numberedAs(batch: Batch, sequence: number): Batch {
  const { sender, senderId, sentAt, stream, number, redrivenTo, headers, sizes, bodies } = batch;
  return { sender, senderId, sentAt, stream, number, sequence, redrivenTo, headers, sizes, bodies };
}
