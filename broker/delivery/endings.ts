/* Which of a reader's messages end without being delivered, and why. */
import type { Batch } from '../../sdk/protocol/batch.js';
import { expiryOf } from '../../sdk/protocol/envelope.js';
import { type Range, RangeSet, valuesIn } from '../../sdk/protocol/ranges.js';
import { type Entry, sequenceOf } from '../journal/entry.js';
import type { Fate, Part } from './non-deliveries.js';

export const expiry: Fate = { status: 'expired', reason: 'The message expired' };
export const loss: Fate = { status: 'lost', reason: 'The queue that held the message was destroyed' };

/** Those of an entry's messages in a range that are not settled, and are chosen. */
export function unsettledParts(
  entry: Entry,
  [first, last]: Range,
  settled: RangeSet,
  isChosen: (sequence: number) => boolean,
): Part[] {
  const sequence = sequenceOf(entry) ?? 0;
  const overlap: Range = [Math.max(first, sequence), Math.min(last, sequence + entry.headers.length - 1)];
  return partsOf({ ...entry, sequence }, [...valuesIn(settled.missing(overlap))].filter(isChosen));
}

export function expiredParts(of: Part['of'] & Pick<Batch, 'sentAt'>): Part[] {
  if (!of.headers.some((header) => header.expiresInSeconds !== undefined || header.request)) return [];
  const now = Date.now();
  return partsOf(
    of,
    of.headers.flatMap((_header, index) =>
      (expiryOf(of, index) ?? Infinity) <= now ? [of.sequence + index] : [],
    ),
  );
}

function partsOf(of: Part['of'], sequences: number[]): Part[] {
  return new RangeSet(sequences.map((sequence) => [sequence, sequence]))
    .toJSON()
    .map((range) => ({ of, range }));
}
