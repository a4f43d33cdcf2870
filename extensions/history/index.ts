import { defineBuiltIn } from '../built-in.js';
import { defaults, Settings } from './settings.js';

/** The journal does the keeping, and broker/history the reading and replaying. */
export default defineBuiltIn({
  name: 'history',
  summary: 'Keeps published messages for a time, so that readers can page through them or have them again',
  kind: 'channel',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: {} }, { settings: { keepSeconds: 3600, allowEarlier: true } }],
  configure: (settings) => ({ ...defaults, ...settings }),
  readsBody: () => false,
  traits: ({ keepSeconds = defaults.keepSeconds }) => ({ keepsSeconds: keepSeconds }),
});
