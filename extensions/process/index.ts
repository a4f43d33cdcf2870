import { defineBuiltIn } from '../built-in.js';
import { caseRoutes } from './routes.js';
import { configure, Settings } from './settings.js';
import { wake } from './timers.js';
import { publish } from './turn.js';

const steps = {
  order: { type: 'order' },
  invoice: { type: 'invoice', withinSeconds: 60 },
  delivery: { type: 'delivery' },
  payment: { type: 'payment' },
};
const pattern = 'order, (invoice & delivery+), payment';
const messages = ['order', 'payment', 'delivery', 'thanks', 'invoice', 'payment', 'order'].map((type) => {
  return { body: '', type, correlationId: 'order-17' };
});

export default defineBuiltIn({
  name: 'process',
  summary: 'Enforces the order of the messages of each case, across several channels',
  kind: 'process',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    { settings: { steps, pattern }, messages },
    { settings: { steps, pattern, mode: 'observe', strict: true }, messages },
  ],
  configure,
  readsBody: () => false,
  governs: (settings) => [
    ...new Set(Object.values(settings.steps ?? {}).flatMap(({ channel }) => channel ?? [])),
  ],
  submitsTo: ({ partOf }) => partOf,
  publish,
  wake,
  routes: caseRoutes,
});
