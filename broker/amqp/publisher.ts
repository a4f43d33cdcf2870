import type { Contents } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import { limits } from '../../sdk/protocol/limits.js';
import { encodeParcel } from '../../sdk/protocol/parcel.js';
import { spareBuffers } from '../../sdk/protocol/spare-buffers.js';
import { Compressor } from './compression.js';
import type { Line } from './line.js';
import { declare, type Queue } from './topology.js';

const options = { persistent: true, mandatory: true };
const filler = Buffer.alloc(0);
/** A little over half a full parcel, so that one takes two of a consumer's prefetch, not three. */
const bytesPerSlot = 0.55 * limits.parcelBytes;

/** Publishes in the order called. After one failure, everything outstanding and everything later fails too. */
export class Publisher {
  private readonly compressor = new Compressor();

  constructor(private readonly line: Line) {
    // RabbitMQ confirms a parcel that reached no queue, but returns it first.
    line.channel.on('return', () => line.end(unavailable('A queue is missing in RabbitMQ')));
  }

  get isOpen(): boolean {
    return this.line.isOpen;
  }

  /** In a cluster, only a binding made on the publishing channel is sure to be seen by the next publish. */
  declare(queue: Queue): Promise<number> {
    return declare(this.line, queue);
  }

  /**
   * Resolves once every queue that the parcel reached has it on disk. Prefetch counts messages, not bytes, so
   * a large parcel is followed by empty fillers that take up its share of a consumer's window.
   */
  publish(to: { exchange: string } | Queue, label: unknown, batches: Contents[] = []): Promise<void> {
    const [exchange, key] = 'name' in to ? ['', to.name] : [to.exchange, ''];
    return this.line.run(
      (channel) =>
        new Promise((resolve, reject) => {
          const parcel = encodeParcel(label, batches, spareBuffers.borrow);
          const { content, contentEncoding } = this.compressor.pack(parcel);
          channel.publish(exchange, key, content, { ...options, contentEncoding }, (error?: Error | null) =>
            error ? reject(error) : resolve(),
          );
          for (let rest = parcel.length; rest > bytesPerSlot; rest -= bytesPerSlot) {
            channel.publish(exchange, key, filler);
          }
          // amqplib has copied it into frames.
          spareBuffers.giveBack(parcel);
        }),
    );
  }

  close(): void {
    this.line.end();
  }
}
