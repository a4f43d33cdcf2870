import { hash } from 'node:crypto';
import type { AuditedBody } from '../../sdk/protocol/api/audit.js';
import type { Contents } from '../../sdk/protocol/batch.js';
import type { Form, VerdictEvent } from './events.js';

/*
 * A manifest has a slot for each body of a record: its SHA-256, and its size in four bytes, big-endian.
 * The bodies as received come first, then those as changed. They are stored end to end in the same order.
 */
const digestBytes = 32;
const slotBytes = digestBytes + 4;

export type Digest = Pick<AuditedBody, 'size' | 'sha256'>;

export interface Slot extends Digest {
  slot: number;
  /** Where its body starts among the record's. */
  offset: number;
  state: AuditedBody['state'];
}

/** What the database has of a record's contents, the bodies aside. */
export interface StoredContents {
  manifest: Buffer;
  hasBodies: boolean;
  /** The slots that were erased on request. */
  erased: number[];
}

/** On the send path. A Buffer for each digest, or a write for each, would cost more than the hashing does. */
export function manifestOf({ sizes, bodies: { buffer, byteOffset } }: Contents): Buffer {
  let bytes = '';
  let offset = byteOffset;
  for (const size of sizes) {
    bytes += hash('sha256', new Uint8Array(buffer, offset, size), 'binary');
    bytes += String.fromCharCode(size >>> 24, (size >>> 16) & 0xff, (size >>> 8) & 0xff, size & 0xff);
    offset += size;
  }
  return Buffer.from(bytes, 'binary');
}

export function manifestFrom(digests: Digest[]): Buffer {
  const manifest = Buffer.alloc(digests.length * slotBytes);
  digests.forEach(({ sha256, size }, slot) => {
    manifest.write(sha256, slot * slotBytes, 'hex');
    manifest.writeUInt32BE(size, slot * slotBytes + digestBytes);
  });
  return manifest;
}

/** For each message of a record, its slots. It has none if the contents have gone from the database. */
export function slotsOf(
  { count, contents }: VerdictEvent,
  stored: StoredContents | undefined,
): Partial<Record<Form, Slot>>[] {
  const messages: Partial<Record<Form, Slot>>[] = Array.from({ length: count }, () => ({}));
  if (!contents || !stored) return messages;
  const ifMissing = contents.bodiesKept ? 'aged' : 'not-kept';
  const usualState = stored.hasBodies ? 'kept' : ifMissing;
  let slot = 0;
  let offset = 0;
  for (const form of contents.forms) {
    for (const message of messages) {
      const sha256 = stored.manifest.toString('hex', slot * slotBytes, slot * slotBytes + digestBytes);
      const size = stored.manifest.readUInt32BE(slot * slotBytes + digestBytes);
      message[form] = {
        slot,
        offset,
        size,
        sha256,
        state: stored.erased.includes(slot) ? 'erased' : usualState,
      };
      slot++;
      offset += size;
    }
  }
  return messages;
}
