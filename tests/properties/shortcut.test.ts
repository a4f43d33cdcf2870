import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { patienceMs, Shortcut } from '../../broker/interceptor/shortcut.js';
import { runs } from './seed.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

const readers = [{ readerId: 0 }, { readerId: 1 }];
const steps = fc.array(fc.constantFrom('offer', 'offer', 0, 1, 'wait', 'hurry'), { maxLength: 40 });

test('a parcel ends once: settled by every reader, or else queued, in order', () => {
  fc.assert(
    fc.property(steps, (script) => {
      const unsettled = readers.map(() => new Map<number, () => void>());
      const takers = unsettled.map((parcels) => ({
        isPrompt: true,
        take: ({ range }, acknowledge) => parcels.set(range[0], acknowledge),
      }));
      const shortcut = new Shortcut(new Map(takers.entries()));
      const [offered, settled, queued]: number[][] = [[], [], []];
      for (const step of script) {
        if (step === 'offer') {
          const sequence = offered.push(offered.length + 1);
          shortcut.offer(
            1,
            readers,
            { range: [sequence, sequence], batches: [], weight: 0 },
            {
              settled: () => {
                expect(unsettled.some((parcels) => parcels.has(sequence))).toBe(false);
                settled.push(sequence);
              },
              overdue: () => queued.push(sequence),
            },
          );
        } else if (step === 'wait') jest.advanceTimersByTime(patienceMs / 2);
        else if (step === 'hurry') shortcut.hurry();
        else {
          const [[sequence, acknowledge] = []] = unsettled[step];
          unsettled[step].delete(sequence);
          // A window may acknowledge a parcel twice.
          acknowledge?.();
          acknowledge?.();
        }
      }
      jest.advanceTimersByTime(patienceMs);
      expect(queued).toEqual(queued.toSorted((a, b) => a - b));
      expect([...settled, ...queued].sort((a, b) => a - b)).toEqual(offered);
    }),
    runs(200),
  );
});

test.each([
  ['is on another gateway', []],
  ['lags', [[1, { isPrompt: false, take: jest.fn() }]]],
])('nobody takes the shortcut while one reader %s', (_case, others) => {
  const take = jest.fn();
  const shortcut = new Shortcut(new Map([[0, { isPrompt: true, take }], ...others]));
  const outcomes = { settled: jest.fn(), overdue: jest.fn() };
  expect(shortcut.offer(1, readers, { range: [1, 1], batches: [], weight: 0 }, outcomes)).toBe(false);
  expect(take).not.toHaveBeenCalled();
});
