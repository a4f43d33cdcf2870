import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Batch } from './batch.js';
import type { Call } from './call.js';
import { describeMessage } from './envelope.js';
import { isRetryable } from './errors.js';
import type { CallAddress } from './exchange.js';
import type { Collection } from './operations.js';
import { Bell, pause } from './waiting.js';

export type Fate = 'taken' | 'declined';

/**
 * Collects the replies to some calls for as long as there are any, through whichever gateway, and tells the gateway
 * which of them reached the application. Any other goes to the member's mailbox.
 */
export class Caller {
  private readonly name = randomBytes(12).toString('base64url');
  private readonly calls = new Map<number, { call: Call; held: string[] }>();
  private readonly changed = new Bell();
  private readonly untold: Record<Fate, string[]> = { taken: [], declined: [] };
  private last = 0;
  private isCollecting = false;

  constructor(
    private readonly mailbox: string,
    private readonly collect: (collection: Collection) => Promise<Batch[]>,
  ) {}

  /** Returns what to put in the call's request. Every call must be closed. */
  open(call: Call): Pick<CallAddress, 'caller' | 'call'> {
    this.calls.set(++this.last, { call, held: [] });
    if (!this.isCollecting) void this.run();
    return { caller: this.name, call: this.last };
  }

  /** Says what became of the answers that a call has had. */
  close({ call }: Pick<CallAddress, 'call'>, fate: Fate): void {
    this.untold[fate].push(...(this.calls.get(call)?.held ?? []));
    this.calls.delete(call);
    this.changed.ring();
  }

  /** Resolves once every call is closed, and the gateway knows. */
  async drain(): Promise<void> {
    while (this.isBusy) await this.changed.next();
  }

  private get isBusy(): boolean {
    return this.calls.size + this.untold.taken.length + this.untold.declined.length > 0;
  }

  private async run(): Promise<void> {
    this.isCollecting = true;
    while (this.isBusy) {
      try {
        await this.collectOnce();
      } catch (error) {
        // With no call open it is not worth insisting: a reply that the gateway hears nothing of goes to the mailbox.
        if (isRetryable(error) && this.calls.size > 0) await pause(50);
        else this.giveUp(error as Error);
      }
      this.changed.ring();
      // Lets the calls that have just ended be closed, so that the next collection says so.
      await nextTurn();
    }
    this.isCollecting = false;
  }

  private async collectOnce(): Promise<void> {
    const [taken, declined] = [[...this.untold.taken], [...this.untold.declined]];
    const holding = [...this.calls.values()].flatMap(({ held }) => held);
    const batches = await this.collect({
      caller: this.name,
      taken,
      declined,
      holding,
      waits: this.calls.size > 0,
    });
    this.untold.taken.splice(0, taken.length);
    this.untold.declined.splice(0, declined.length);
    for (const batch of batches) this.distribute(batch);
  }

  private distribute(batch: Batch): void {
    const sentAt = new Date(batch.sentAt).toISOString();
    let offset = 0;
    batch.sizes.forEach((size, index) => {
      const body = batch.bodies.subarray(offset, (offset += size));
      const answer = Object.assign(describeMessage(this.mailbox, batch, index, sentAt), { body });
      const address = batch.headers[index]?.reply?.address;
      const open = address && this.calls.get(address.call);
      const isInterim = answer.reply?.isInterim;
      if (!open?.call.accept(answer, address?.share)) this.untold.declined.push(answer.id);
      else (isInterim ? this.untold.taken : open.held).push(answer.id);
    });
  }

  private giveUp(error: Error): void {
    for (const { call } of this.calls.values()) call.end(error);
    this.calls.clear();
    this.untold.taken = [];
    this.untold.declined = [];
  }
}
