import { randomBytes } from 'node:crypto';
import type { Contender, Route, Workload } from './workload.js';

interface Slot {
  body: Buffer;
  expected: Buffer;
  sentAt: number;
  awaitedSubscribers: number;
}

export function strandOf(body: Uint8Array): number {
  return 256 * (body[4] ?? 0) + (body[5] ?? 0);
}

/** Message n uses slot n modulo the window, so no body is allocated while the clock runs. */
export class CheckedRun {
  readonly latencies: Float64Array;
  failure?: Error;
  private readonly slots: Slot[];
  private readonly received: number[];
  private sent = 0;
  private confirmed = 0;
  private delivered = 0;
  private wake?: () => void;

  constructor(
    private readonly contender: Contender,
    private readonly workload: Workload,
    private readonly strand: number,
  ) {
    const { bodyBytes, inFlight, subscribers, messages, warmUpMessages = 0 } = workload;
    this.latencies = new Float64Array(warmUpMessages + messages);
    this.slots = Array.from({ length: inFlight }, () => {
      const body = randomBytes(bodyBytes);
      body.writeUInt16BE(strand, 4);
      return { body, expected: body, sentAt: 0, awaitedSubscribers: 0 };
    });
    this.received = new Array<number>(subscribers).fill(0);
  }

  async sendThrough(route: Route, total: number): Promise<void> {
    const stallCheck = this.watchForStall();
    const { perSecond } = this.workload;
    const clock = perSecond ? setInterval(() => this.resume(), 1) : undefined;
    const [start, first] = [performance.now(), this.sent];
    try {
      while (!this.failure && this.finished < total) {
        while (this.sent < Math.min(total, this.finished + this.slots.length)) {
          const now = performance.now();
          const dueAt = perSecond ? start + (1000 * (this.sent - first)) / perSecond : now;
          if (dueAt > now) break;
          this.sendNext(route, dueAt);
        }
        await new Promise<void>((resolve) => {
          this.wake = resolve;
          if (this.failure) resolve();
        });
      }
    } finally {
      clearInterval(stallCheck);
      clearInterval(clock);
    }
    if (this.failure) throw this.failure;
  }

  receive(subscriber: number, body: Uint8Array): void {
    const expected = this.received[subscriber] ?? this.sent;
    const slot = this.slotOf(expected);
    if (expected >= this.sent || !slot.expected.equals(body)) {
      const found = body.length < 4 ? 'a truncated one' : Buffer.from(body).readUInt32BE();
      const problem = found === expected ? 'it was altered' : `got ${found}`;
      this.fail(
        new Error(
          `${this.contender.name}: subscriber ${subscriber} expected message ${expected}, but ${problem}.`,
        ),
      );
      return;
    }
    this.received[subscriber] = expected + 1;
    if (--slot.awaitedSubscribers > 0) return;
    this.latencies[this.delivered++] = performance.now() - slot.sentAt;
    this.resume();
  }

  private get finished(): number {
    return Math.min(this.confirmed, this.delivered);
  }

  private slotOf(message: number): Slot {
    return this.slots[message % this.slots.length] as Slot;
  }

  private sendNext(route: Route, dueAt: number): void {
    const slot = this.slotOf(this.sent);
    const { specimens } = this.workload;
    const specimen = specimens?.[this.sent % specimens.length];
    if (specimen) {
      slot.body = specimen.body;
      slot.expected = this.contender.passesUnchanged ? specimen.body : specimen.expected;
    } else {
      slot.body.writeUInt32BE(this.sent);
    }
    this.sent++;
    slot.awaitedSubscribers = this.workload.subscribers;
    slot.sentAt = dueAt;
    route.send(slot.body, this.strand).then(this.confirm, this.fail);
  }

  private readonly confirm = (): void => {
    this.confirmed++;
    this.resume();
  };

  private readonly fail = (error: unknown): void => {
    this.failure ??= error as Error;
    this.resume();
  };

  private resume(): void {
    this.wake?.();
    this.wake = undefined;
  }

  private watchForStall(): NodeJS.Timeout {
    let before = this.finished;
    return setInterval(() => {
      const counts = `${this.sent} sent, ${this.confirmed} confirmed, ${this.delivered} delivered to all`;
      if (this.finished === before) this.fail(new Error(`${this.contender.name} stalled: ${counts}.`));
      before = this.finished;
    }, this.workload.stallMs ?? 30_000);
  }
}
