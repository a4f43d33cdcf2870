import { readFile } from 'node:fs/promises';
import { expect, test } from '@jest/globals';
import dailyLimit from '../../examples/extension/daily-limit.js';
import { checkDefinition } from '../../extensions/definition.js';
import { verifyExtension } from '../../extensions/index.js';
import scheduling from '../../extensions/scheduling/index.js';
import unruly from './modules/unruly.js';

const honest = {
  name: 'honest',
  summary: 'Does nothing',
  kind: 'channel',
  settings: { type: 'object' },
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: {} }],
} as const;

test('extensions that keep their word pass', async () => {
  for (const extension of [dailyLimit, scheduling])
    expect(await verifyExtension(extension)).toEqual({ faults: [] });
});

test('the guide shows the example as it is', async () => {
  const [guide, example] = await Promise.all(
    ['docs/extensions/writing.md', 'examples/extension/daily-limit.js'].map((path) =>
      readFile(new URL(`../../${path}`, import.meta.url), 'utf8'),
    ),
  );
  expect(guide).toContain(example);
});

let calls = 0;
test.each([
  ['reads the clock', () => ({ mark: Date.now() }), 'deterministic'],
  ['counts in a variable', () => ({ mark: calls++ }), 'deterministic'],
  ['changes the body', () => ({ change: { body: 'other' } }), 'leaves the body alone'],
  ['changes the body in place', ({ body }) => void body.reverse(), 'changed the body'],
  ['changes the sender', (message) => void (message.sender = 'admin'), 'changed the sender'],
  ['gives another id', () => ({ change: { id: 'other' } }), 'cannot change the id'],
  ['takes every body for JSON', ({ body }) => void JSON.parse(String(body)), 'JSON'],
])('one that %s is found out', async (_title, publish, cause) => {
  const { faults } = await verifyExtension({ ...honest, publish } as never);
  expect(faults).toEqual([expect.stringContaining(cause)]);
});

test('a fault that only state or an example shows is found, with the same messages for the same seed', async () => {
  const admit = (_message, { state }) => {
    if (state.get('count') === 2) throw new Error('The third is too much');
    state.set('count', (state.get('count') ?? 0) + 1);
  };
  const [first, second] = [
    await verifyExtension({ ...honest, admit } as never, { seed: 7 }),
    await verifyExtension({ ...honest, admit } as never, { seed: 7 }),
  ];
  expect(first.faults[0].match(/sender:/g)).toHaveLength(3);
  expect(second).toEqual(first);
  const examples = [{ settings: {}, messages: [{ body: '', type: 'throw' }] }];
  expect((await verifyExtension({ ...unruly, examples })).faults[0]).toContain('cannot read it');
});

test('the step for copies from other channels is tried too', async () => {
  const merging = {
    ...honest,
    kind: 'process',
    sources: () => ['elsewhere'],
    inflow: () => ({ mark: calls++ }),
  };
  expect((await verifyExtension(merging as never)).faults).toEqual([
    expect.stringContaining('deterministic'),
  ]);
});

test('examples are needed, and must fit the schema', async () => {
  expect((await verifyExtension(unruly)).faults).toEqual([expect.stringContaining('no examples')]);
  const { faults } = await verifyExtension({ ...dailyLimit, examples: [{ settings: { messages: 0 } }] });
  expect(faults).toEqual([expect.stringContaining('messages must be >= 1')]);
});

test.each([
  [undefined, 'default export'],
  [{ ...honest, admitt() {} }, 'admitt is not a known field'],
  [{ ...honest, admit: true }, 'admit must be a function'],
  [{ ...honest, name: 'via' }, 'reserved'],
  [{ ...honest, governs: () => [] }, 'only the kind process'],
  [{ ...honest, settings: { type: 'thing' } }, 'schema is invalid'],
])('a faulty definition is refused (%#)', (definition, cause) => {
  expect(() => checkDefinition(definition)).toThrow(cause);
});
