import { decodeParcel, type Parcel } from '../../sdk/protocol/parcel.js';
import type { Bell } from '../../sdk/protocol/waiting.js';
import { unpack } from '../amqp/compression.js';
import type { Arrival, Consumer } from '../amqp/consumer.js';
import type { Publisher } from '../amqp/publisher.js';
import type { Lease } from '../cluster/lease.js';
import type { Core } from '../core.js';
import { isFromProducer, probeLabel, type Submission, type SubmissionLabel } from './submission.js';

export interface Incoming extends Parcel<SubmissionLabel, Submission>, Pick<Arrival, 'acknowledge'> {
  /** It shows that whatever was in the queue before it has arrived. */
  isOwnProbe: boolean;
}

const tickMs = 2500;

/** A lane's consumer of its owner queue. It tests a silence with a probe, since a consumer can die without a word. */
export class Inlet {
  private readonly incoming: Incoming[] = [];
  private consumer: Consumer | undefined;
  private watching: NodeJS.Timeout | undefined;
  /** Counted from when a parcel was announced, until any arrives. */
  private silentTicks: number | undefined;
  private latestTicket = 0;
  private isClosed = false;

  constructor(
    private readonly core: Core,
    private readonly lease: Lease,
    private readonly publisher: Publisher,
    private readonly bell: Bell,
    private readonly onFault: (fault: unknown) => void,
  ) {}

  get hasParcels(): boolean {
    return this.incoming.length > 0;
  }

  /** Whether the owner queue will soon keep parcels back, unless some are acknowledged. */
  get isCrowded(): boolean {
    return (this.consumer?.room ?? Infinity) < 8;
  }

  async open(): Promise<void> {
    const { rabbit } = this.core;
    this.watching = setInterval(() => this.watch(), tickMs).unref();
    this.consumer = await rabbit.openConsumer((arrival) => this.accept(arrival), this.onFault);
    if (this.isClosed) this.consumer.close();
    await this.consumer.start(rabbit.topology.ownerQueue(this.lease.key));
  }

  take(): Incoming[] {
    return this.incoming.splice(0);
  }

  expect(): void {
    this.silentTicks ??= 0;
  }

  probe(): Promise<void> {
    const queue = this.core.rabbit.topology.ownerQueue(this.lease.key);
    return this.publisher.publish(queue, probeLabel(this.core, this.lease.epoch));
  }

  close(): void {
    this.isClosed = true;
    clearInterval(this.watching);
    this.consumer?.close();
  }

  private accept({ acknowledge, ...packed }: Arrival): void {
    this.silentTicks = undefined;
    try {
      const { label, batches } = decodeParcel<SubmissionLabel, Submission>(unpack(packed));
      const isOwn = label.gateway.id === this.core.presence.self.id && label.epoch === this.lease.epoch;
      // No earlier run has seen a parcel made during this one.
      if (isOwn && label.ticket > this.latestTicket) {
        this.latestTicket = label.ticket;
        for (const submission of batches) submission.isFirstSight = !isFromProducer(submission);
      }
      this.incoming.push({ label, batches, acknowledge, isOwnProbe: isOwn && batches.length === 0 });
      this.bell.ring();
    } catch (error) {
      // It stays in the queue: it may come from a newer gateway, which can read it.
      this.onFault(error);
    }
  }

  private watch(): void {
    if (this.consumer?.isFull) this.silentTicks = undefined;
    if (this.silentTicks === undefined) return;
    this.silentTicks++;
    if (this.silentTicks === 2) this.probe().catch(this.onFault);
    if (this.silentTicks === 5) this.onFault(new Error('Nothing comes from the owner queue'));
  }
}
