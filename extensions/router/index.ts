import { countRows } from '../../platform/database.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import { defineBuiltIn } from '../built-in.js';
import { screenAnnouncement, storeAnnouncement } from './announcing.js';
import { endOverdue } from './dead-letters.js';
import { messageRoutes } from './message-routes.js';
import { recordVerdicts } from './recording.js';
import { forgetOldRoutings } from './records.js';
import { routeMessage } from './routing.js';
import { ruleRoutes } from './rule-routes.js';
import { configure, Settings } from './settings.js';

/** Its steps see two channels: its own, whose messages it routes, and the control channel. */
export default defineBuiltIn({
  name: 'router',
  summary: 'Sends each message to the services whose announced rules it matches',
  kind: 'process',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    {
      settings: {
        control: 'announcements',
        services: {
          payments: { types: ['payment.*'], when: 'json.amount < 10000', maxRules: 10 },
          records: {},
        },
      },
      messages: [{ body: { amount: 120 }, type: 'payment.ordered' }],
    },
  ],
  configure,
  governs: ({ control }) => [control],
  flowsToMailboxes: true,
  flows: ({ services = {} }) => Object.keys(services).map(mailboxName),

  admit: (message, context) =>
    message.channel === context.channel ? undefined : screenAnnouncement(message, context),
  publish: (message, context) =>
    message.channel === context.channel
      ? routeMessage(message, context)
      : storeAnnouncement(message, context),
  record: recordVerdicts,

  countKept: (sql, { channelId }) => countRows(sql, 'router_dead_letters WHERE channel_id = $1', channelId),
  routes: (host) => [...ruleRoutes(host), ...messageRoutes(host)],
  chores: (host) => [
    { name: "Ending routers' dead letters", seconds: 5, run: (signal) => endOverdue(host, signal) },
    {
      name: 'Forgetting old routings',
      seconds: 60,
      run: (signal) => forgetOldRoutings(host.database, signal),
    },
  ],
});
