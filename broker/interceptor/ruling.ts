import { type Batch, headerAt, headerWeight, sliceBatch } from '../../sdk/protocol/batch.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import type { Terms } from '../journal/pending.js';

type Fate =
  | { status: 'published' }
  /** A reply goes to the caller who waits for it, rather than into the mailbox. */
  | { status: 'relayed' }
  | { status: 'held' | 'scheduled'; terms: Terms; hasFailed?: boolean }
  /** `alsoTell` is the member whose extension brought the message here. */
  | { status: 'rejected' | 'absorbed' | 'repeat'; outcome: Outcome; alsoTell?: number };

/** What becomes of one message, and what steps have made of its header and body. */
export type Ruling = Fate & { header?: Header; body?: Buffer };

export const published: Ruling = { status: 'published' };

/** Consecutive messages with one fate. */
export interface Run {
  /** The place of its first message in the batch that it is from. */
  start: number;
  received: Batch;
  /** The same object, unless a step changed something. */
  revised: Batch;
  fate: Fate;
}

/** Gathers a batch's messages into runs, so that they share a journal entry unless their fates set them apart. */
export class Runs {
  private start = 0;
  private rulings: Ruling[] = [];
  private addedBytes = 0;

  constructor(
    private readonly batch: Batch,
    private readonly onRun: (run: Run) => void,
  ) {}

  add(ruling: Ruling): void {
    const [first] = this.rulings;
    if (first && (!isSameFate(first, ruling) || this.addedBytes > limits.parcelBytes)) this.end();
    this.rulings.push(ruling);
    if (ruling.header) this.addedBytes += headerWeight(ruling.header) + (ruling.body?.length ?? 0);
  }

  end(): void {
    const { start, rulings } = this;
    const [fate] = rulings;
    if (!fate) return;
    const received = sliceBatch(this.batch, start, start + rulings.length);
    const revised = this.addedBytes > 0 ? revise(received, rulings) : received;
    this.start += rulings.length;
    this.rulings = [];
    this.addedBytes = 0;
    this.onRun({ start, received, revised, fate });
  }
}

function isSameFate(a: Fate, b: Fate): boolean {
  if (a === b) return true;
  if (a.status !== b.status || 'outcome' in a) return false;
  if (!('terms' in a && 'terms' in b)) return true;
  return a.hasFailed === b.hasFailed && JSON.stringify(a.terms) === JSON.stringify(b.terms);
}

function revise(received: Batch, rulings: Ruling[]): Batch {
  const headers = rulings.map(({ header }, index) => header ?? headerAt(received, index));
  if (rulings.every(({ body }) => !body)) return { ...received, headers };
  let offset = 0;
  const bodies = received.sizes.map((size, index) => {
    offset += size;
    return rulings[index]?.body ?? received.bodies.subarray(offset - size, offset);
  });
  return { ...received, headers, sizes: bodies.map(({ length }) => length), bodies: Buffer.concat(bodies) };
}
