import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { advance, mayEnd, nextSteps } from '../../extensions/process/matcher.js';
import { parsePattern, printPattern } from '../../extensions/process/notation.js';
import { keepSteps } from '../../extensions/process/pattern.js';
import { runs } from '../properties/seed.js';

const letters = ['a', 'b', 'c'];
const longest = 5;

/** The model: a pattern's text beside its words, and their beginnings, of up to `longest` steps. */
interface Model {
  text: string;
  words: Set<string>;
  beginnings: Set<string>;
}

function shuffles(left: string, right: string): string[] {
  if (!left || !right) return [left + right];
  return [
    ...shuffles(left.slice(1), right).map((rest) => left[0] + rest),
    ...shuffles(left, right.slice(1)).map((rest) => right[0] + rest),
  ];
}

function cross(
  lefts: Set<string>,
  rights: Set<string>,
  combine = (left: string, right: string) => [left + right],
) {
  const fitting = (left: string) => [...rights].filter((right) => left.length + right.length <= longest);
  return new Set([...lefts].flatMap((left) => fitting(left).flatMap((right) => combine(left, right))));
}

const union = (...sets: Set<string>[]) => new Set(sets.flatMap((set) => [...set]));

function combined(left: Model, sign: string, right: Model): Model {
  const text = `(${left.text} ${sign} ${right.text})`;
  if (sign === '|')
    return {
      text,
      words: union(left.words, right.words),
      beginnings: union(left.beginnings, right.beginnings),
    };
  if (sign === ',') {
    const beginnings = union(left.beginnings, cross(left.words, right.beginnings));
    return { text, words: cross(left.words, right.words), beginnings };
  }
  const beginnings = cross(left.beginnings, right.beginnings, shuffles);
  return { text, words: cross(left.words, right.words, shuffles), beginnings };
}

function repeated(part: Model, [sign, min, max]: readonly [string, number, number]): Model {
  const powers: Model[] = [{ text: '', words: new Set(['']), beginnings: new Set(['']) }];
  while (powers.length <= max) powers.push(combined(powers.at(-1)!, ',', part));
  const words = union(...powers.slice(min).map((power) => power.words));
  return { text: `(${part.text})${sign}`, words, beginnings: powers[max].beginnings };
}

const counts = [
  ['?', 0, 1],
  ['*', 0, longest],
  ['+', 1, longest],
  ['{2}', 2, 2],
  ['{1,3}', 1, 3],
  ['{2,}', 2, longest],
] as const;

const { model: models } = fc.letrec<{ model: Model }>((tie) => ({
  model: fc.oneof(
    { maxDepth: 4, depthSize: 'large' },
    fc
      .constantFrom(...letters)
      .map((text) => ({ text, words: new Set([text]), beginnings: new Set(['', text]) })),
    fc.tuple(tie('model'), fc.constantFrom(',', '|', '&'), tie('model')).map((parts) => combined(...parts)),
    fc.tuple(tie('model'), fc.constantFrom(',', '|', '&'), tie('model')).map((parts) => combined(...parts)),
    fc.tuple(tie('model'), fc.constantFrom(...counts)).map((parts) => repeated(...parts)),
  ),
}));

function after(text: string, steps: string[]) {
  let readings = [parsePattern(text)];
  for (const step of steps) {
    const next = advance(readings, new Set([step]));
    if (!next) return undefined;
    readings = [...next.values()];
  }
  return readings;
}

describe('the matcher', () => {
  test('accepts, expects and ends as a model does that lists all words, also where a message fits several steps', () => {
    const messages = fc.array(fc.subarray(letters, { minLength: 1 }), { minLength: 8, maxLength: 8 });
    const property = fc.property(models, messages, ({ text, words, beginnings }, series) => {
      let stored = [text];
      let histories = [''];
      for (const steps of series) {
        const readings = stored.map(parsePattern);
        const extended = (by: string[]) =>
          histories
            .flatMap((history) => by.map((step) => history + step))
            .filter((word) => beginnings.has(word));
        expect(readings.some(mayEnd)).toBe(histories.some((history) => words.has(history)));
        if (histories[0].length === longest) return;
        expect(nextSteps(readings).sort()).toEqual(letters.filter((step) => extended([step]).length > 0));
        const next = advance(readings, new Set(steps));
        fc.pre(next !== undefined);
        expect(next.size > 0).toBe(extended(steps).length > 0);
        if (next.size > 0) [stored, histories] = [[...next.keys()], extended(steps)];
      }
    });
    fc.assert(property, runs(500));
  });

  test('keeps one reading of fifty parallel branches, and of equal ones', () => {
    const names = Array.from({ length: 50 }, (_, place) => `s${place}`);
    expect(after(names.map((name) => `(${name}, done)`).join('&'), names)).toHaveLength(1);
    expect(after(names.map(() => '(a, b)').join('&'), Array(25).fill('a'))).toHaveLength(1);
  });

  test('does not grow with the rounds of a repetition', () => {
    expect(after('((a | a)* & a*)+', Array(200).fill('a'))).toEqual(
      after('((a | a)* & a*)+', Array(5).fill('a')),
    );
  });

  test('gives up on readings that are too many to keep', () => {
    const branches = Array.from({ length: 30 }, (_, place) => `(a, b${place})`);
    expect(after(branches.join('&'), ['a', 'a', 'a'])).toBeUndefined();
  });

  test('a removed step makes no other one optional', () => {
    const kept = keepSteps(parsePattern('(a | b), (b* & c), b'), (step) => step !== 'b');
    expect(printPattern(kept)).toBe('a,c');
  });
});

test.each([
  ['a, b | c', 'parentheses to mix "," with another operator at character 6'],
  ['a b', 'one of , | & or its end at character 3'],
  ['(a, b', 'or ")" at its end'],
  ['a,', 'the name of a step or "(" at its end'],
  [' ', 'the name of a step'],
  ['a{3,2}', 'a count'],
  ['a{0}', 'a count'],
  ['a**', 'at character 3'],
])('the pattern %j is refused, saying where and why', (text, cause) => {
  expect(() => parsePattern(text)).toThrow(cause);
});
