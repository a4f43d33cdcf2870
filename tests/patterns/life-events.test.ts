import { expect, test } from '@jest/globals';
import { runExample, settingsFor } from '../support/example.js';
import { useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';

const system = useSystem();

test('the life-events example tells each subscriber what it may know and wants, on 80 topics', async () => {
  const { exitCode, output } = await runExample('life-events', settingsFor(system));
  const gotBy = (who: string) =>
    [...output.matchAll(new RegExp(`^ +${who} +gets (.*)`, 'gm'))].map(([, text]) => text);

  expect(output).not.toContain('The demo stopped');
  expect(exitCode).toBe(0);
  expect(await all(system.admin.channels.list({ owner: 'lens-service' }))).toHaveLength(80);
  expect(gotBy('city').map((text) => JSON.parse(text).person)).toEqual([1002, 1003]);
  expect(gotBy('library')).toEqual([
    '{"person":1001,"address":{"postcode":"YO1 7HH"}}',
    '{"person":1003,"address":{"postcode":"LS1 5HD"}}',
  ]);
  expect(gotBy('pension-fund')).toEqual([expect.stringContaining('<age>87</age>')]);
  expect(gotBy('statistics')).toEqual(['an event on each of the other 78 topics: {"date":"2030-03-01"}']);
  expect(output).toContain('lens-city filtered');
  expect(output.match(/is refused/g)).toHaveLength(2);
  expect(output).toContain('finds 2 of the 3 moves in its feed');
}, 180_000);
