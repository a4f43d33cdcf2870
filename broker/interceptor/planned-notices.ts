import { moderatorsOf } from '../../admin-service/registry/rights.js';
import type { Channel } from '../../admin-service/registry/entities.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { failureOf } from '../../sdk/protocol/exchange.js';
import { idsPerNotice, noticeSender } from '../../sdk/protocol/notices.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { idsOf } from '../journal/entry.js';
import { endingNotice } from '../journal/held.js';
import { loneStream } from '../journal/identity.js';
import { type Posting, Tally } from '../journal/notices.js';
import { unanswered } from '../replies/failures.js';
import type { Origin } from './plan.js';

/** Long enough for the verdict to reach a sender that is still waiting, which makes the notice needless. */
const rejectionNoticeDelaySeconds = 10;

/** What a plan tells senders of their rejected messages, and moderators of those that it holds. */
export class PlannedNotices {
  private readonly rejections: Posting[] = [];
  private readonly heldBySender = new Map<string, Tally>();

  constructor(private readonly channel: Channel) {}

  get postings(): Posting[] {
    const held = [...this.heldBySender].flatMap(([sender, tally]) =>
      tally.postings((about) => ({
        type: 'quayside.message.held',
        body: { channel: this.channel.name, sender, ...about },
      })),
    );
    return [
      ...this.rejections,
      ...held.flatMap(({ notice }) =>
        moderatorsOf(this.channel).map((memberId) => ({ to: { memberId }, notice })),
      ),
    ];
  }

  held(batch: Batch): void {
    const tally = this.heldBySender.get(batch.sender) ?? new Tally();
    this.heldBySender.set(batch.sender, tally);
    tally.add(batch.senderId, idsOf(batch));
  }

  rejected(batch: Batch, outcome: Outcome, origin: Origin, alsoTell?: number): void {
    if (outcome.status !== 'rejected') return;
    const { rejectedBy: by = '', detail: reason } = outcome.problem;
    const about = { count: outcome.count, ids: idsOf(batch).slice(0, idsPerNotice) };
    const notice = endingNotice(this.channel, { status: 'rejected', by, reason }, about);
    if (alsoTell !== undefined && alsoTell !== batch.senderId)
      this.rejections.push({ to: { memberId: alsoTell }, notice });
    if (batch.sender === noticeSender) return;
    this.tellSender({ to: { memberId: batch.senderId }, notice }, origin);
  }

  /** Gives the requests among rejected messages their error replies. */
  unanswered(batch: Batch, outcome: Outcome, origin: Origin): void {
    if (outcome.status !== 'rejected') return;
    for (const posting of unanswered(batch, failureOf(outcome.problem))) this.tellSender(posting, origin);
  }

  private tellSender(posting: Posting, origin: Origin): void {
    const stream = loneStream();
    if ('postponed' in origin) origin.postponed.push(stream);
    const postponed = 'postponed' in origin ? { stream, seconds: rejectionNoticeDelaySeconds } : undefined;
    this.rejections.push({ ...posting, postponed });
  }
}
