import fc from 'fast-check';
import type { Draft } from '../contract.js';

/** A message, who sends it, and how long after the one before. */
export interface Sample extends Draft {
  sender: string;
  afterMs: number;
}

/** Few names, so that messages meet each other's state. */
const few = (...names: string[]): fc.Arbitrary<string | undefined> => fc.constantFrom(undefined, ...names);

const contents = fc.oneof(
  fc.record({ body: fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes)) }),
  fc.record({ body: fc.string({ unit: 'grapheme' }) }),
  fc.record({ body: fc.json(), contentType: fc.constant('application/json') }),
  fc.record({
    body: fc.stringMatching(/^[\w ]{0,20}$/).map((text) => `<note><text>${text}</text></note>`),
    contentType: fc.constant('application/xml'),
  }),
);

const random: fc.Arbitrary<Draft> = fc
  .tuple(
    contents,
    few('note', 'reply'),
    few('case-1', 'case-2'),
    fc.dictionary(fc.constantFrom('a', 'b'), fc.string()),
  )
  .map(([content, type, correlationId, headers]) => ({ ...content, type, correlationId, headers }));

/** Short series of random messages, mixed with the extension's own examples. */
export function seriesOf(examples: Draft[]): fc.Arbitrary<Sample[]> {
  const drafts = examples.length > 0 ? fc.oneof(fc.constantFrom(...examples), random) : random;
  const samples = fc
    .tuple(
      drafts,
      fc.constantFrom('first-sender', 'second-sender'),
      fc.constantFrom(0, 1000, 100_000, 100_000_000),
    )
    .map(([draft, sender, afterMs]) => ({ ...draft, sender, afterMs }));
  return fc.array(samples, { minLength: 1, maxLength: 8 });
}
