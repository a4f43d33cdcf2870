import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { type Range, RangeSet, valuesIn } from '../../sdk/protocol/ranges.js';
import { runs } from './seed.js';

const universe = Array.from({ length: 60 }, (_, value) => value);
/** Some are empty: their last is before their first. */
const range = fc
  .tuple(fc.nat(40), fc.integer({ min: -2, max: 12 }))
  .map(([first, more]): Range => [first, first + more]);
const ranges = fc.array(range, { maxLength: 12 });

const within = ([first, last]: Range) => universe.filter((value) => first <= value && value <= last);
const plainSet = (added: Range[]) => new Set(added.flatMap(within));

function expectTidy(list: Range[]) {
  expect(list.filter(([first, last], index) => first > last || first <= list[index - 1]?.[1] + 1)).toEqual(
    [],
  );
}

describe('a RangeSet', () => {
  test('holds what a plain Set holds, in ordered ranges that do not touch', () => {
    const property = fc.property(ranges, (added) => {
      const set = new RangeSet(added);
      const model = plainSet(added);
      const values = universe.filter((value) => model.has(value));
      expect(universe.filter((value) => set.has(value))).toEqual(values);
      expect([...valuesIn(set.toJSON())]).toEqual(values);
      expect(set.isEmpty).toBe(model.size === 0);
      expectTidy(set.toJSON());
    });
    fc.assert(property, runs(500));
  });

  test('knows which parts of a range it lacks', () => {
    const property = fc.property(ranges, range, (added, asked) => {
      const gaps = new RangeSet(added).missing(asked);
      const model = plainSet(added);
      expect([...valuesIn(gaps)]).toEqual(within(asked).filter((value) => !model.has(value)));
      expectTidy(gaps);
    });
    fc.assert(property, runs(500));
  });

  test('knows where its unbroken run from 0 ends', () => {
    const property = fc.property(ranges, (added) => {
      const model = plainSet([[0, 0], ...added]);
      expect(new RangeSet([[0, 0], ...added]).through).toBe(universe.find((value) => !model.has(value + 1)));
    });
    fc.assert(property, runs(500));
  });
});
