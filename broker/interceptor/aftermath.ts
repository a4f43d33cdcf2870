import type { Channel } from '../../admin-service/registry/entities.js';
import type { Dispatch, Effects } from '../../extensions/engine/context.js';
import type { Cause } from '../../extensions/engine/passage.js';
import type { Batch } from '../../sdk/protocol/batch.js';
import { idsPerNotice } from '../../sdk/protocol/notices.js';
import { loneStream } from '../journal/identity.js';
import type { Posting } from '../journal/notices.js';
import type { PendingStage, Waiting } from '../journal/pending.js';

type Sender = Pick<Batch, 'senderId' | 'sentAt'>;

/** What one channel's steps send elsewhere, as part of a journal commit. */
export class Aftermath {
  readonly dispatched: Waiting[] = [];
  private readonly notices: Posting[] = [];
  private readonly failures = new Map<string, { reason: string; count: number; ids: string[] }>();
  /** One for each sender and target, so that copies which travel together share a journal entry. */
  private readonly streams = new Map<string, { stream: string; number: number }>();

  constructor(
    private readonly channel: Channel,
    /** The sender of what steps make themselves. */
    private readonly gateway: Sender,
  ) {}

  get postings(): Posting[] {
    const { name: channel, ownerId } = this.channel;
    const failures = [...this.failures].map(([extension, about]): Posting => ({
      to: { memberId: ownerId },
      notice: { type: 'quayside.extension.failed', body: { channel, extension, ...about } },
    }));
    return [...this.notices, ...failures];
  }

  /** `cause` is the message that the steps ran for, if there was one. */
  add(cause: Sender | undefined, all: Effects[]): void {
    for (const { dispatches, notices } of all) {
      for (const dispatch of dispatches)
        this.dispatch((dispatch.isCopy && cause) || this.gateway, dispatch, 'arrival');
      this.notices.push(...notices);
    }
  }

  dispatch(
    { senderId, sentAt }: Sender,
    { channelId, enabledId, header, body }: Dispatch,
    stage: PendingStage,
  ): void {
    const key = `${senderId} ${channelId} ${enabledId}`;
    const next = this.streams.get(key) ?? { stream: loneStream(), number: 0 };
    this.streams.set(key, { stream: next.stream, number: next.number + 1 });
    const batch = { ...next, senderId, sentAt, headers: [header], sizes: [body.length], bodies: body };
    this.dispatched.push({ channelId, batch, approved: true, dueInSeconds: 0, stage, enabledId });
  }

  post(postings: Posting[]): void {
    this.notices.push(...postings);
  }

  /** The owner gets one notice for each extension, with the first reason. */
  fail({ by, reason }: Cause, ids: string[]): void {
    const failure = this.failures.get(by) ?? { reason, count: 0, ids: [] };
    this.failures.set(by, failure);
    failure.count += ids.length;
    failure.ids.push(...ids.slice(0, idsPerNotice - failure.ids.length));
  }
}
