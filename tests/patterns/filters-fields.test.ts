import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { cutJson, selectionOf } from '../../extensions/filtering/fields.js';
import { collect, expectArrival } from '../faults/scene.js';
import { runs } from '../properties/seed.js';
import { useSystem } from '../support/system.js';
import { topicWith } from './topic.js';

const system = useSystem();

test.each([
  ['{ "a": 12345678901234567890.10, "b": 1 }', ['a'], '{"a":12345678901234567890.10}'],
  ['{"a":{"b":[1e400, -0],"c":2},"d":3}', ['a.b', 'missing'], '{"a":{"b":[1e400, -0]}}'],
  ['{"a":{"b":1,"c":2}}', ['a.b', 'a'], '{"a":{"b":1,"c":2}}'],
  ['{"a":{"b":1,"c":2}}', ['a', 'a.b'], '{"a":{"b":1,"c":2}}'],
  ['[{"a":[{"b":1,"c":2},"bare",[{"c":3}]]}]', ['a.b'], '[{"a":[{"b":1},[{}]]}]'],
  ['{"a":"no object"}', ['a.b'], '{}'],
  ['{"a":{"b":"first"},"a":2}', ['a.b'], '{}'],
  ['{"a.b":1,"a":{"b":2}}', ['a\\.b'], '{"a.b":1}'],
  [
    '{"\\u0061":"\\u00e9\\"}","__proto__":1,"constructor":2}',
    ['a', '__proto__'],
    '{"a":"\\u00e9\\"}","__proto__":1}',
  ],
  ['"only text"', ['a'], undefined],
])('%s limited to %j is %s', (text, fields, expected) => {
  expect(cutJson(text, selectionOf(fields))).toBe(expected);
});

test('any value is kept as it was written, and any other is left out', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.jsonValue(), fc.nat(2), (kept, hidden, indent) => {
      const [keptText, hiddenText] = [kept, hidden].map((value) => JSON.stringify(value, null, indent));
      const text = `{"x":${hiddenText} , "a" : {"b":${keptText},"c":${hiddenText}}}`;
      expect(cutJson(text, selectionOf(['a.b']))).toBe(`{"a":{"b":${keptText}}}`);
    }),
    runs(300),
  );
});

test('a limited subscriber gets UTF-8 whatever was sent, and nothing of a body that is not JSON', async () => {
  const { owner, reader, channel, expectStatus } = await topicWith(system, { fields: ['name'] });
  const { id } = await owner.send(channel, '<name>Sol</name>', { contentType: 'text/xml' });
  const latin = Buffer.from('{"name":"Café","id":1}', 'latin1');
  await owner.send(channel, latin, { contentType: 'application/json; charset=iso-8859-1' });
  await owner.send(channel, '\ufeff{"name":9007199254740993}');
  const received = await collect(reader, channel);
  await expectArrival(received, ['{"name":"Café"}', '{"name":9007199254740993}']);
  expect(received[0].contentType).toBe('application/json');
  await expectStatus(id, 'filtered', "Could not be judged by the owner's filter");
});
