import { KiB, MiB } from './limits.js';

const smallest = 32 * KiB;
const largest = 4 * MiB;
const mostKept = 16 * MiB;

/**
 * Memory for parcels that are written out and then forgotten. V8 answers every 64 MiB of new buffers with
 * a full garbage collection, which would otherwise be the largest cost of moving a message.
 */
class SpareBuffers {
  private readonly bySize = new Map<number, ArrayBufferLike[]>();
  private kept = 0;

  readonly borrow = (size: number): Buffer => {
    if (size < smallest || size > largest) return Buffer.allocUnsafe(size);
    const capacity = 2 ** Math.ceil(Math.log2(size));
    const spare = this.bySize.get(capacity)?.pop();
    if (spare) this.kept -= capacity;
    return Buffer.from(spare ?? Buffer.allocUnsafeSlow(capacity).buffer, 0, size);
  };

  /** Only for what `borrow` returned, once nothing reads it any more. */
  giveBack({ buffer, length }: Buffer): void {
    if (length < smallest || length > largest || this.kept + buffer.byteLength > mostKept) return;
    const spares = this.bySize.get(buffer.byteLength) ?? [];
    this.bySize.set(buffer.byteLength, spares);
    spares.push(buffer);
    this.kept += buffer.byteLength;
  }
}

export const spareBuffers = new SpareBuffers();
