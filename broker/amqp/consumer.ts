import type { ConsumeMessage } from 'amqplib';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Packed } from './compression.js';
import type { Line } from './line.js';
import { declare, type Queue } from './topology.js';

/** The same for every consumer, always: RabbitMQ reorders what is returned by consumers whose prefetch differs. */
export const prefetch = 48;
const noBytes = Buffer.alloc(0);

export interface Arrival extends Packed {
  /** Removes the parcel from its queue. Does nothing once the consumer has ended; the parcel then comes again. */
  acknowledge: () => void;
}

export class Consumer {
  private unacknowledged = 0;
  /** The latest parcel and its fillers, which are acknowledged together. */
  private latest: ConsumeMessage[] = [];

  constructor(
    private readonly line: Line,
    private readonly onArrival: (arrival: Arrival) => void,
  ) {}

  /** Whether nothing more can arrive until something is acknowledged. */
  get isFull(): boolean {
    return this.room <= 0;
  }

  get room(): number {
    return prefetch - this.unacknowledged;
  }

  async start(queue: Queue): Promise<void> {
    await declare(this.line, queue);
    await this.line.run(async (channel) => {
      await channel.prefetch(prefetch);
      await channel.consume(queue.name, (message) => this.accept(message));
    });
  }

  close(): void {
    this.line.end();
  }

  private accept(message: ConsumeMessage | null): void {
    if (message === null) this.line.end(unavailable('RabbitMQ cancelled the consumer'));
    if (message === null || !this.line.isOpen) return;
    this.unacknowledged++;
    if (message.content.length > 0) {
      const { content, properties } = message;
      // The acknowledgement must not keep the bytes in memory.
      message.content = noBytes;
      const group = (this.latest = [message]);
      this.onArrival({
        content,
        contentEncoding: properties.contentEncoding,
        acknowledge: () => this.acknowledge(group),
      });
    } else if (this.latest.length > 0) {
      this.latest.push(message);
    } else {
      this.acknowledge([message]);
    }
  }

  private acknowledge(group: ConsumeMessage[]): void {
    for (const message of group.splice(0)) {
      this.unacknowledged--;
      try {
        if (this.line.isOpen) this.line.channel.ack(message);
      } catch {
        // amqplib refuses as soon as the connection starts to close, which is before the line hears of it.
        this.line.end();
      }
    }
  }
}
