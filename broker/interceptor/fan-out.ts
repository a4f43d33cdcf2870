import type { Reader } from '../../admin-service/registry/view.js';
import { type Batch, sequencesOf, sliceSequences, weightOf } from '../../sdk/protocol/batch.js';
import { limits } from '../../sdk/protocol/limits.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import type { Publisher } from '../amqp/publisher.js';
import type { Queue } from '../amqp/topology.js';
import type { Core } from '../core.js';
import type { Head } from './head.js';
import type { Probation } from './probation.js';
import type { Numbered, Shortcut } from './shortcut.js';
import { laneOf, type PublicationLabel } from './submission.js';

/** A queue that someone deletes takes its binding along, and nothing tells the publisher. */
const rebindMs = 60_000;

interface Bindings {
  readers: readonly Reader[];
  checkedAt: number;
}

/** Puts numbered messages into the queues of a channel's readers. */
export class FanOut {
  private readonly bindings = new Map<number, Bindings>();

  constructor(
    private readonly core: Core,
    private readonly publisher: Publisher,
    private readonly probation: Probation,
    private readonly shortcut: Shortcut,
    private readonly onConfirmed: () => void,
  ) {}

  /** Whether exactly these readers are bound, as they must be before anything is numbered for them. */
  isBound(channelId: number, readers: readonly Reader[]): boolean {
    return this.bindings.get(channelId)?.readers === readers;
  }

  /** Whether a queue on the channel's path cannot be trusted with the only copy of a message. */
  isOnProbation(channelId: number): boolean {
    return this.probation.concerns(channelId);
  }

  async bind(head: Head): Promise<void> {
    const { rabbit, view } = this.core;
    const { channelId } = head;
    const readers = view.readersOf(channelId);
    const before = this.bindings.get(channelId);
    if (before?.readers === readers) return;
    const bound = new Set(before?.readers.map(({ readerId }) => readerId));
    const declared = await this.declare(readers.filter(({ readerId }) => !bound.has(readerId)));
    if (!before) declared.push(rabbit.topology.ownerQueue(laneOf(view.channel(channelId))));
    if (declared.length > 0) await this.probation.admit(channelId, declared, () => this.announce(head));
    this.bindings.set(channelId, { readers, checkedAt: before?.checkedAt ?? performance.now() });
  }

  /**
   * Publishes whatever of the batches this interceptor has not published yet. Resolves once every reader has it safe:
   * in its queue or, if the shortcut is allowed, settled.
   */
  async publish(head: Head, batches: Batch[], way: 'queues' | 'shortcut' = 'queues'): Promise<void> {
    const unpublished = batches.flatMap((batch) =>
      head.published.missing(sequencesOf(batch)).map((range) => {
        head.published.add(range);
        return sliceSequences(batch, range);
      }),
    );
    const confirming = parcelsOf(unpublished).map(async (parcel) => {
      await this.convey(head, parcel, way);
      head.confirmed.add(parcel.range);
      this.onConfirmed();
    });
    await Promise.all(confirming);
  }

  /** Tells every reader how far it should have got, with a parcel that holds no messages. */
  async announce(head: Head): Promise<void> {
    await this.bind(head);
    await this.send(head, []);
  }

  private convey(head: Head, parcel: Numbered, way: 'queues' | 'shortcut'): Promise<void> {
    const { channelId } = head;
    const readers = this.bindings.get(channelId)?.readers ?? [];
    return new Promise((settled) => {
      const overdue = (): void => settled(this.send(head, parcel.batches));
      if (way === 'shortcut' && this.shortcut.offer(channelId, readers, parcel, { settled, overdue })) return;
      this.shortcut.giveUp(channelId);
      overdue();
    });
  }

  private async send({ channelId, confirmed }: Head, batches: Batch[]): Promise<void> {
    const bindings = this.bindings.get(channelId);
    if (!bindings) throw new Error(`Channel ${channelId} has not been bound`);
    if (bindings.readers.length === 0) return;
    if (performance.now() - bindings.checkedAt > rebindMs) {
      bindings.checkedAt = performance.now();
      // A failure ends the publisher, and with it the lane.
      this.declare(bindings.readers).catch(ignore);
    }
    const { rabbit, view } = this.core;
    const label: PublicationLabel = {
      incarnation: view.state.incarnation,
      confirmedThrough: confirmed.through,
    };
    await this.publisher.publish({ exchange: rabbit.topology.exchange(channelId) }, label, batches);
  }

  private async declare(readers: readonly Reader[]): Promise<Queue[]> {
    const queues = readers.map(({ channelId, readerId }) =>
      this.core.rabbit.topology.readerQueue(channelId, readerId),
    );
    for (const queue of queues) await this.publisher.declare(queue);
    return queues;
  }
}

function parcelsOf(batches: Batch[]): Numbered[] {
  const parcels: Numbered[] = [];
  for (const batch of batches) {
    const range = sequencesOf(batch);
    const weight = weightOf(batch);
    const open = parcels.at(-1);
    if (open?.range[1] === range[0] - 1 && open.weight + weight <= limits.parcelBytes) {
      open.batches.push(batch);
      open.weight += weight;
      open.range = [open.range[0], range[1]];
    } else {
      parcels.push({ range, batches: [batch], weight });
    }
  }
  return parcels;
}
