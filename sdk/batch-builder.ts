import type { Sent } from './protocol/api/messages.js';
import { type Contents, headerWeight } from './protocol/batch.js';
import type { Header } from './protocol/header.js';
import { limits } from './protocol/limits.js';
import { spareBuffers } from './protocol/spare-buffers.js';

export interface Sender {
  resolve(sent: Sent): void;
  reject(error: Error): void;
}

/** Numbered messages, with who waits for each. */
export interface OutgoingBatch extends Contents {
  number: number;
  sequence: 0;
  senders: Sender[];
  /** The borrowed memory that has its bodies, and no other batch's. */
  space?: Buffer;
}

/** Copies bodies end to end as they are sent, so that a caller may reuse its buffer at once. */
export class BatchBuilder {
  private headers: Header[] = [];
  private sizes: number[] = [];
  private senders: Sender[] = [];
  private space: Buffer = Buffer.alloc(0);
  private used = 0;
  private weight = 0;
  /** The size of the last batch, as a guess at the next one's. */
  private expected = 0;

  get isEmpty(): boolean {
    return this.sizes.length === 0;
  }

  get count(): number {
    return this.sizes.length;
  }

  /** Adds a message unless that would overfill the batch. The first one always fits. */
  add(header: Header, content: string | Uint8Array, size: number, sender: Sender): boolean {
    const weight =
      this.weight + size + (header === this.headers[this.headers.length - 1] ? 0 : headerWeight(header));
    if (!this.isEmpty && (weight > limits.parcelBytes + 256 || this.sizes.length === limits.batchMessages))
      return false;
    if (this.used + size > this.space.length) this.grow(this.used + size);
    if (typeof content === 'string') this.space.write(content, this.used);
    else this.space.set(content, this.used);
    this.used += size;
    this.weight = weight;
    this.headers.push(header);
    this.sizes.push(size);
    this.senders.push(sender);
    return true;
  }

  seal(number: number): OutgoingBatch {
    const { headers, sizes, senders, space } = this;
    const bodies = space.subarray(0, this.used);
    this.expected = Math.min(this.used, limits.parcelBytes);
    this.headers = [];
    this.sizes = [];
    this.senders = [];
    this.space = Buffer.alloc(0);
    this.used = 0;
    this.weight = 0;
    return { number, sequence: 0, headers, sizes, bodies, senders, space };
  }

  private grow(needed: number): void {
    const larger = spareBuffers.borrow(
      Math.max(needed, this.expected, Math.min(4 * this.used, limits.parcelBytes)),
    );
    this.space.copy(larger, 0, 0, this.used);
    spareBuffers.giveBack(this.space);
    this.space = larger;
  }
}
