import { randomUUID } from 'node:crypto';

/** Gives each body another ending whenever it runs, so that a second run would show. */
export default {
  name: 'stamp',
  summary: 'Stamps bodies',
  kind: 'channel',
  settings: { type: 'object', properties: { text: { type: 'string' } } },
  declares: { deterministic: false, leavesBodyAlone: false },
  examples: [{ settings: {} }],
  publish: ({ body }, { settings }) => ({ change: { body: `${body} ${settings.text ?? randomUUID()}` } }),
};
