import { forbidden } from '../../admin-service/registry/rights.js';
import type { Reader } from '../../admin-service/registry/view.js';
import { Routine } from '../../platform/routine.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { pause } from '../../sdk/protocol/waiting.js';
import type { Lease } from '../cluster/lease.js';
import { Residents } from '../cluster/residents.js';
import type { Core } from '../core.js';
import type { Lanes } from '../interceptor/lanes.js';
import { Budget } from './budget.js';
import { Counter } from './counter.js';
import { CursorWriter } from './cursor-writer.js';
import { Cursor } from './cursor.js';
import { Dispatcher } from './dispatcher.js';
import { Enlistments } from './enlistments.js';
import { SharedParcels } from './shared-parcels.js';
import type { Commons } from './supply.js';
import { Watchdog } from './watchdog.js';

/** The one way out for messages: each reader's counter, on whichever gateway has its lease. */
export class Deliveries {
  readonly counters: Residents<Counter['calls'], Counter>;
  readonly providers: Lanes['providers'];
  readonly collectReplies: Lanes['collect'];
  private readonly writer: CursorWriter;
  private readonly commons: Commons;
  private readonly watching: Routine;

  constructor(
    private readonly core: Core,
    lanes: Lanes,
  ) {
    this.providers = lanes.providers;
    this.collectReplies = lanes.collect.bind(lanes);
    this.commons = { budget: new Budget(), parcels: new SharedParcels(), takers: lanes.takers };
    this.writer = new CursorWriter(core.database);
    this.counters = new Residents(core, 'reader', (lease) => this.open(lease));
    const watchdog = new Watchdog(core, lanes);
    this.watching = new Routine('Watching consumers', 1500, core.log, () => {
      return watchdog.inspect(
        this.counters.running.flatMap(({ dispatcher }) => dispatcher.supply.window ?? []),
      );
    });
    core.view.onChange(() => {
      for (const counter of this.counters.running) {
        if (!core.view.reader(counter.lease.key)) void this.counters.release(counter);
      }
    });
  }

  /** Throws unless the member has the right to read the channel. */
  readerOf(memberId: number, channelName: string): Reader {
    const { view } = this.core;
    const channel = view.channelNamed(channelName);
    const reader = view.reader(view.subscription(channel.id, memberId)?.readerId ?? 0);
    if (!reader) throw forbidden(`${view.member(memberId).name} may not read ${channel.name}`);
    return reader;
  }

  /** Brings a reader's counter to this gateway. While another gateway has a receiver for it, this stands by. */
  async claim(readerId: number, signal: AbortSignal): Promise<Counter> {
    while (!signal.aborted) {
      const found = await this.counters.locate(readerId);
      if (found instanceof Counter) return found;
      const vacated = await this.counters.call(readerId, 'vacate', undefined, signal);
      this.counters.forget(readerId);
      if (!vacated) await pause(500, signal);
    }
    throw unavailable('The receiver has left');
  }

  async close(): Promise<void> {
    await Promise.all([this.watching.stop(), this.counters.close()]);
  }

  private async open(lease: Lease): Promise<Counter> {
    const cursor = await Cursor.load(this.writer, lease);
    const enlisted = await Enlistments.load(this.core.database, lease.key, cursor);
    if (!this.core.view.reader(lease.key)) await this.core.view.catchUp();
    const reader = this.core.view.reader(lease.key);
    if (!reader) throw forbidden('The right to read this channel has ended');
    const dispatcher = new Dispatcher(this.core, this.commons, reader, cursor, enlisted);
    const counter: Counter = new Counter(this.core, lease, dispatcher, () => this.counters.release(counter));
    return counter;
  }
}
