import { compressSync, uncompressSync } from 'lz4-napi';
import { KiB } from '../../sdk/protocol/limits.js';

const encoding = 'lz4';
const smallestBytes = 16 * KiB;
/** After a parcel that would not shrink, so many are not tried: ciphertext and scans then cost almost nothing. */
const parcelsToSkip = 64;

/** A parcel as RabbitMQ has it. */
export interface Packed {
  content: Buffer;
  contentEncoding?: unknown;
}

/** XML and JSON shrink to a fraction, and RabbitMQ's work for a parcel goes mostly by its bytes. */
export class Compressor {
  private toSkip = 0;

  pack(parcel: Buffer): { content: Buffer; contentEncoding?: string } {
    if (parcel.length < smallestBytes || this.toSkip-- > 0) return { content: parcel };
    const content = compressSync(parcel);
    if (content.length < parcel.length / 2) return { content, contentEncoding: encoding };
    this.toSkip = parcelsToSkip;
    return { content: parcel };
  }
}

export function unpack({ content, contentEncoding }: Packed): Buffer {
  return contentEncoding === encoding ? uncompressSync(content) : content;
}
