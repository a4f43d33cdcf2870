import { defineBuiltIn } from '../built-in.js';
import type { Context, Message, Verdict } from '../contract.js';
import { followUp, reportAbsence, type Wait } from './absence.js';
import { consult, type Doubt, type Match, raise, reasonOf, stagesOf } from './rules.js';
import { configure, Settings } from './settings.js';
import { Tally } from './tally.js';

function admit(message: Message, context: Context<Settings>): Verdict | undefined {
  const met = consult('admit', message, context).filter((finding) => apply(finding, message, context));
  for (const action of ['reject', 'hold'] as const) {
    const finding = met.find(({ rule }) => rule.action === action);
    if (finding) return { [action]: 'reason' in finding ? finding.reason : reasonOf(finding.rule) };
  }
  return met.some(({ rule }) => rule.action === 'approve') ? { approve: true } : undefined;
}

/** Counts and raises as the rule says, and tells whether its action is to be taken. Doubt never lets a message off. */
function apply(finding: Match | Doubt, message: Message, context: Context<Settings>): boolean {
  const { action, messages, rejections } = finding.rule;
  if ('reason' in finding) {
    // The step `rejected` raises the event of a rule over rejections.
    if (!rejections) raise(finding, message, context);
    return action !== 'approve';
  }
  if (rejections) return new Tally(finding, context).lacking === 0;
  if (!messages) {
    raise(finding, message, context);
    return true;
  }
  const tally = new Tally(finding, context);
  const isMet = tally.lacking <= 1;
  if (isMet) tally.raise(message);
  // Otherwise a sender that keeps trying would never get through again.
  if (!isMet || action !== 'reject') tally.count();
  return isMet;
}

function rejected(message: Message, context: Context<Settings>): void {
  for (const finding of consult('rejected', message, context)) {
    if ('reason' in finding) raise(finding, message, context);
    else countRejection(finding, message, context);
  }
}

function countRejection(match: Match, message: Message, context: Context<Settings>): void {
  const tally = new Tally(match, context);
  // A rule's own rejections must not prolong it.
  if (tally.lacking === 0 && match.rule.action === 'reject') return;
  tally.count();
  if (tally.lacking === 0) tally.raise(message);
}

function publish(message: Message, context: Context<Settings>): undefined {
  for (const finding of consult('publish', message, context)) {
    if ('reason' in finding) raise(finding, message, context);
    else followUp(finding, message, context);
  }
}

function wake(key: string, context: Context<Settings> & { isDisabled: boolean }): void {
  const stored = context.state.get(key) as Wait | { entries: unknown };
  if ('dueAt' in stored && stored.dueAt <= context.now) reportAbsence(stored, context);
  context.state.delete(key);
}

const messages = [50, 5000, 50_000, 60_000, 5].map((amount, place) => {
  return { body: { amount }, type: place < 4 ? 'claim' : 'receipt', correlationId: `claim-${place % 4}` };
});

export default defineBuiltIn({
  name: 'policy',
  summary: 'Rejects, holds or approves messages and raises events, by rules over messages and time windows',
  kind: 'channel',
  settings: Settings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [
    {
      settings: {
        rules: [
          { name: 'small', when: 'json.amount < 100', action: 'approve' },
          { name: 'large', when: 'json.amount > 1000', action: 'hold' },
          { name: 'huge', when: 'json.amount > 10000', action: 'reject', raise: 'alerts' },
          { name: 'failures', rejections: 2, withinSeconds: 60, raise: 'alerts' },
        ],
      },
      messages,
    },
    {
      settings: {
        rules: [
          { name: 'flood', messages: 5, withinSeconds: 60, action: 'reject' },
          {
            name: 'unanswered',
            when: 'message.type == "claim"',
            unlessFollowedBy: 'message.type == "receipt"',
            withinSeconds: 3600,
            raise: 'alerts',
          },
        ],
      },
      messages,
    },
  ],
  configure,
  readsBody: (settings) => Object.values(stagesOf(settings)).some(({ conditions }) => conditions.readsBody),
  flows: ({ rules }) => [...new Set(rules.flatMap((rule) => rule.raise ?? []))],
  admit,
  publish,
  rejected,
  wake,
});
