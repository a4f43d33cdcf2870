import { Routine } from '../../../platform/routine.js';
import { ignore, within } from '../../../sdk/protocol/waiting.js';
import { holderOf } from '../../cluster/lease.js';
import { Counter } from '../../delivery/counter.js';
import type { DoorServices } from '../services.js';
import { Courier } from './courier.js';
import { findDue, withWorkingWebhook } from './store.js';

const sweepMs = 250;
const changeCall = 'webhook changed';

interface Change {
  readerId: number;
  isRemoval: boolean;
}

/** Gives a courier to each webhook that has work, on the gateway that has its reader. An idle webhook is only a row. */
export class Couriers {
  private readonly running = new Map<number, Courier>();
  private readonly sweeping: Routine;

  constructor(private readonly services: DoorServices) {
    const { database, deliveries, log, peers } = services;
    this.sweeping = new Routine('Looking for webhooks with work', sweepMs, log, (signal) =>
      this.sweep(signal),
    );
    deliveries.providers.consult((readerIds) => withWorkingWebhook(database, readerIds));
    peers.handle(changeCall, (change: Change) => this.heed(change));
  }

  /** Gives the requests under way this long to finish. */
  async close(drainMs: number): Promise<void> {
    const stopped = this.sweeping.stop();
    const couriers = [...this.running.values()];
    for (const courier of couriers) courier.retire();
    const finished = Promise.all([stopped, ...couriers.map((courier) => courier.finished)]);
    await within(drainMs, finished, ignore);
    for (const courier of couriers) courier.breakOff();
    await finished;
  }

  private async sweep(signal: AbortSignal): Promise<void> {
    const { database, deliveries, presence, view } = this.services;
    if (!presence.isFresh || presence.isSidelined) return;
    for (const readerId of await findDue(database, presence.self.id)) {
      if (this.running.has(readerId) || (view.reader(readerId)?.paused ?? true)) continue;
      const counter = await deliveries.counters.locate(readerId).catch(ignore);
      if (signal.aborted) return;
      if (counter instanceof Counter) this.start(counter);
    }
  }

  private start(counter: Counter): void {
    const courier = new Courier(this.services, counter);
    this.running.set(counter.lease.key, courier);
    void courier.finished.then(() => this.running.delete(counter.lease.key));
  }

  private async heed({ readerId, isRemoval }: Change): Promise<void> {
    const courier = this.running.get(readerId);
    courier?.retire();
    void Promise.resolve(courier?.finished).then(() => this.sweeping.wake());
    if (!isRemoval) return;
    courier?.breakOff();
    await courier?.finished;
  }
}

/** Tells the gateway that runs a webhook of a change. If it does not hear, it finds out before its next run. */
export async function announceChange({ database, peers }: DoorServices, change: Change): Promise<void> {
  const holder = await holderOf(database, 'reader', change.readerId);
  if (holder) await within(2000, peers.call(holder, changeCall, change).catch(ignore), ignore);
}
