import { setTimeout as delay } from 'node:timers/promises';
import { digestOf, makeBody } from './bodies.js';
import { linked, moderatedChannel, type SenderRole, unwanted } from './cast.js';
import type { Outcome, SendingDoor } from './doors.js';
import type { Random } from './random.js';
import { now, type Recorder } from './recorder.js';

const tickMs = 50;
const shares = { unwanted: 0.05, keyedOverSdk: 0.005, resent: 0.1 };

/** One member's numbered messages to one channel, at a steady rate. */
export class Sender {
  confirmed = 0;
  /** When the latest message was sent that subscribers are sure to get. */
  lastOwedAt = 0;
  private count = 0;
  private readonly unanswered = new Set<() => void>();

  constructor(
    readonly role: SenderRole,
    private readonly door: SendingDoor,
    private readonly random: Random,
    private readonly recorder: Recorder,
  ) {}

  get isAnswered(): boolean {
    return this.unanswered.size === 0;
  }

  async run(perSecond: number, signal: AbortSignal): Promise<void> {
    const startedAt = now();
    while (!signal.aborted) {
      const due = ((now() - startedAt) / 1000) * perSecond;
      while (this.count < due && this.unanswered.size < this.door.window) void this.sendNext();
      await delay(tickMs);
    }
  }

  /** Enters what has no answer, since it may have been delivered all the same. */
  giveUp(): void {
    for (const recordAsUnknown of this.unanswered) recordAsUnknown();
  }

  private async sendNext(): Promise<void> {
    const { member: sender, channel, door } = this.role;
    const number = this.count++;
    const startedAt = now();
    const body = makeBody(this.random, sender, channel, { number, sentAt: startedAt });
    const type = channel === moderatedChannel && this.happens('unwanted') ? unwanted : 'ordinary';
    const idempotencyKey = door === 'http' || this.happens('keyedOverSdk') ? `key-${number}` : undefined;
    const message = {
      body,
      type,
      idempotencyKey,
      correlationId: channel === linked.from ? `${sender}-${number}` : undefined,
    };
    // As if the answer had been lost on its way.
    const isResent = idempotencyKey !== undefined && this.happens('resent');
    const content = { channel, sender, number, door, digest: digestOf(body), startedAt };
    const record = ({ status, id, sequence }: Outcome): void =>
      this.recorder.record({ kind: 'send', ...content, status, id, sequence, at: now() });
    const recordAsUnknown = (): void => record({ status: 'unknown' });

    this.unanswered.add(recordAsUnknown);
    try {
      const outcome = await this.door.send(message);
      record(outcome);
      if (outcome.id === undefined) return;
      this.confirmed++;
      if (type === unwanted) return;
      this.lastOwedAt = Math.max(this.lastOwedAt, startedAt);
      if (isResent) record(await this.door.send(message));
    } catch (error) {
      recordAsUnknown();
      this.recorder.incident(`Sending message ${number} of ${sender} to ${channel} failed: ${String(error)}`);
    } finally {
      this.unanswered.delete(recordAsUnknown);
    }
  }

  private happens(what: keyof typeof shares): boolean {
    return this.random.fraction() < shares[what];
  }
}
