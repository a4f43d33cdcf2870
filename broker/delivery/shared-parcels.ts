import { LRUCache } from 'lru-cache';
import type { Batch } from '../../sdk/protocol/batch.js';
import { MiB } from '../../sdk/protocol/limits.js';
import { decodeParcel, type Parcel } from '../../sdk/protocol/parcel.js';
import type { Range } from '../../sdk/protocol/ranges.js';
import { type Packed, unpack } from '../amqp/compression.js';
import type { PublicationLabel } from '../interceptor/submission.js';
import { spanOf } from './parking.js';

export interface Publication extends Parcel<PublicationLabel, Batch> {
  bytes: Buffer;
  range: Range;
}

/** Enough of a parcel's index to tell it from others, as a rule. */
const openingBytes = 256;

/** Every reader of a channel gets its own copy of each parcel from RabbitMQ. The first is unpacked, and windows share it. */
export class SharedParcels {
  private readonly recent = new LRUCache<string, { content: Buffer; publication: Publication }>({
    max: 1000,
    maxSize: 16 * MiB,
    sizeCalculation: ({ publication }) => publication.bytes.length,
  });

  decode(channelId: number, packed: Packed, readers: number): Publication {
    if (readers < 2) return publicationOf(packed);
    const { content } = packed;
    const key = `${channelId} ${content.toString('latin1', 0, openingBytes)}`;
    const known = this.recent.get(key);
    if (known?.content.equals(content)) return known.publication;
    const publication = publicationOf(packed);
    this.recent.set(key, { content, publication });
    return publication;
  }
}

function publicationOf(packed: Packed): Publication {
  const bytes = unpack(packed);
  const { label, batches } = decodeParcel<PublicationLabel, Batch>(bytes);
  return { label, range: spanOf(batches), bytes, batches };
}
