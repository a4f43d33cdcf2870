import { defineBuiltIn } from '../built-in.js';
import { channelRoutes } from './channel-routes.js';
import { generalRoutes } from './general-routes.js';
import { eraseAged } from './retention.js';
import { defaults, Settings } from './settings.js';
import { Trails } from './trails.js';
import { recordVerdicts } from './verdicts.js';

export default defineBuiltIn({
  name: 'audit',
  summary: 'Keeps a searchable record of every message and verdict, in which any later change shows',
  kind: 'channel',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: {} }, { settings: { keepBodies: false } }, { settings: { keepSeconds: 86_400 } }],
  configure: (settings) => ({ ...defaults, ...settings }),
  readsBody: () => false,
  record: recordVerdicts,

  routes(host) {
    const trails = new Trails(host);
    return [...channelRoutes(host, trails), ...generalRoutes(host, trails)];
  },

  chores(host) {
    const trails = new Trails(host);
    return [
      { name: 'Chaining audit records', seconds: 1, run: (signal) => trails.catchUpAll(signal) },
      { name: 'Erasing aged bodies', seconds: 10, run: (signal) => eraseAged(trails, signal) },
    ];
  },
});
