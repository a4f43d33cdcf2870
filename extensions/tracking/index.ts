import { TrackingSettings } from '../../sdk/protocol/api/tracking.js';
import { defineBuiltIn } from '../built-in.js';
import { trackingChores } from './chores.js';
import { conditionRoutes } from './condition-routes.js';
import { recordVerdicts } from './runs.js';
import { checkTerms } from './terms.js';
import { timelineRoutes } from './timeline-routes.js';

/** It has no steps: it records verdicts, and its chores do the rest. */
export default defineBuiltIn({
  name: 'tracking',
  summary: 'Timelines of messages, delivery receipts, and deadlines for acknowledgements and replies',
  kind: 'channel',
  settings: TrackingSettings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    { settings: { receipts: true } },
    {
      settings: { conditions: [{ type: 'opinion-request', expect: 'reply', withinSeconds: 2 * 86_400 }] },
      messages: [{ body: { site: 17 }, type: 'opinion-request', correlationId: 'case-17' }],
    },
  ],
  readsBody: () => false,

  configure(settings, { directory }) {
    settings.conditions?.forEach((rule, index) => checkTerms(directory, rule, `conditions.${index}.`));
    return settings;
  },

  record: recordVerdicts,
  routes: (host) => [...timelineRoutes(host), ...conditionRoutes(host)],
  chores: trackingChores,
});
