import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';

const codesPerGroup = { MEM: 6, CHA: 9, MES: 8, SES: 3, EXT: 7, AVA: 1, REL: 2, SEC: 2, SCA: 1 };

function readFromRoot(path: string) {
  return readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');
}

/** The titles given to `test` and `describe`, with or without `.concurrent` and `.each(...)`. */
function titlesIn(file: string) {
  const title = /(?:\b(?:test|describe)(?:\.concurrent)?|\))\(\s*(['"])(.+?)\1,/g;
  return [...readFromRoot(file).matchAll(title)].map((match) => match[2]);
}

const rows = readFromRoot('docs/requirements.md')
  .split('\n')
  .filter((line) => line.startsWith('|') && !/^\| *(code|-)/.test(line))
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .map(([, code, , file, title]) => ({ code, file: file.replaceAll('`', ''), title }));

test('the table has every requirement', () => {
  const codes = Object.entries(codesPerGroup).flatMap(([group, count]) =>
    Array.from({ length: count }, (_, index) => `${group}0${index + 1}`),
  );
  expect(rows.map(({ code }) => code).filter(Boolean)).toEqual(codes);
});

test('every test that the table names exists', () => {
  expect(rows.filter(({ file, title }) => !titlesIn(file).includes(title))).toEqual([]);
});
