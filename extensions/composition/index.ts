import type { Evaluation } from '../../platform/cel.js';
import { defineBuiltIn } from '../built-in.js';
import type { Context, Message, Verdict } from '../contract.js';
import type { Answers } from '../vertical/conditions.js';
import { countOpenJoins, addToJoin, wake } from './join.js';
import { channelsOf, compositionOf, configure, Settings } from './settings.js';

function passes(answers: Answers, filter?: string, when?: string): Evaluation<boolean> {
  const filtered = answers.condition(filter);
  return 'error' in filtered || !filtered.value ? filtered : answers.condition(when);
}

function publish(message: Message, context: Context<Settings>): Verdict | undefined {
  const { links, conditions } = compositionOf(context.settings).to;
  if (links.length === 0) return undefined;
  const answers = conditions.on(message, context);
  const targets: string[] = [];
  for (const { channel, when } of links) {
    const answer = passes(answers, context.settings.filter, when);
    if ('error' in answer)
      return { reject: `A condition for passing it on cannot be evaluated: ${answer.error}` };
    if (answer.value) targets.push(channel);
  }
  // Only now, because the copies of a message that this step rejects would still be sent.
  for (const channel of targets) context.forward(channel);
  return undefined;
}

function inflow(message: Message, context: Context<Settings>): Verdict | undefined {
  const { filter, join } = context.settings;
  const { links, conditions } = compositionOf(context.settings).from;
  const source = message.marks?.via?.channel ?? message.channel;
  const link = links.find(({ channel }) => channel === source);
  const answer = passes(conditions.on(message, context), filter, link?.when);
  // Its sender wrote to another channel and knows nothing of this one, so the owner is to decide.
  if ('error' in answer) throw new Error(`A condition for taking it in cannot be evaluated: ${answer.error}`);
  if (!answer.value) return { absorb: 'It does not meet the condition' };
  return join && addToJoin(message, source, join, context);
}

const messages = ['offer', 'offer', 'survey', 'survey'].map((type) => {
  return { body: { urgent: true }, type, correlationId: 'site-17' };
});

export default defineBuiltIn({
  name: 'composition',
  summary: 'Links, splits, merges, filters and joins channels',
  kind: 'process',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    { settings: { to: ['archive', { channel: 'urgent', when: 'json.urgent' }] }, messages },
    { settings: { from: ['north', 'south'], filter: 'message.type == "offer"' }, messages },
    {
      settings: {
        from: ['north'],
        join: { timeoutSeconds: 60, parts: { offer: { type: 'offer' }, survey: { type: 'survey' } } },
      },
      messages,
    },
  ],
  configure,
  readsBody(settings) {
    const { to, from } = compositionOf(settings);
    return settings.join !== undefined || to.conditions.readsBody || from.conditions.readsBody;
  },
  flows: (settings) => channelsOf(settings, 'to'),
  sources: (settings) => channelsOf(settings, 'from'),
  publish,
  inflow,
  wake,
  countKept: countOpenJoins,
});
