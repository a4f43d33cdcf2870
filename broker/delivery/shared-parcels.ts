import { LRUCache } from 'lru-cache';
import type { Batch } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { decodeParcel, type Parcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import type { PublicationLabel } from '../interceptor/submission.js';
import { spanOf } from './parking.js';

export interface Publication extends Parcel<PublicationLabel, Batch> {
  bytes: Buffer;
  range: Range;
}

/** Every reader of a channel gets its own copy of each parcel from RabbitMQ. Windows keep the first, and share it. */
export class SharedParcels {
  private readonly recent = new LRUCache<string, Pick<Publication, 'bytes' | 'batches'>>({
    max: 1000,
    maxSize: 8 * MiB,
    sizeCalculation: ({ bytes }) => bytes.length,
  });

  decode(channelId: number, bytes: Buffer, readers: number): Publication {
    const { label, batches } = decodeParcel<PublicationLabel, Batch>(bytes);
    const range = spanOf(batches);
    if (readers < 2) return { label, range, bytes, batches };
    // A sequence stands for the same message for as long as the incarnation lasts.
    const key = `${label.incarnation} ${channelId} ${range.join(' ')}`;
    const shared = this.recent.get(key) ?? { bytes, batches };
    this.recent.set(key, shared);
    return { label, range, ...shared };
  }
}
