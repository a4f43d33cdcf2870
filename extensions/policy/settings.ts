import Type, { type Static } from 'typebox';
import { Input } from '../../sdk/protocol/api/common.js';
import { invalid } from '../../sdk/protocol/errors.js';
import type { Placement } from '../contract.js';
import { Cel, checkExpression, Namespaces } from '../vertical/expression-settings.js';
import { Described, registeredName, Seconds } from '../vertical/settings.js';

const Rule = Input({
  name: Described('Names the rule in reasons and events'),
  when: Type.Optional(Cel('The messages that the rule is about; all unless given')),
  action: Type.Optional(
    Type.Enum(['reject', 'hold', 'approve'], { description: 'What happens to the message' }),
  ),
  raise: Type.Optional(Described('The channel that gets an event')),
  reason: Type.Optional(Described('What the sender, the owner and the event say')),
  messages: Type.Optional(
    Type.Integer({
      minimum: 2,
      maximum: 1_000_000,
      description: 'The rule is met by this many messages in the window',
    }),
  ),
  rejections: Type.Optional(
    Type.Integer({
      minimum: 1,
      maximum: 1_000_000,
      description: 'The rule is met by this many rejections in the window',
    }),
  ),
  unlessFollowedBy: Type.Optional(Cel('The rule is met if no message like this follows in the window')),
  withinSeconds: Type.Optional(Seconds('The length of the window')),
  by: Type.Optional(
    Cel(
      'Each value of this has its own window; the sender unless given, or for unlessFollowedBy the correlation id',
    ),
  ),
});
export type Rule = Static<typeof Rule>;

export const Settings = Input({
  rules: Type.Array(Rule, {
    minItems: 1,
    maxItems: 50,
    description: 'All apply to each message; reject goes before hold, and hold before approve',
  }),
  namespaces: Type.Optional(Namespaces),
});
export type Settings = Static<typeof Settings>;

const windowKinds = ['messages', 'rejections', 'unlessFollowedBy'] as const;

export async function configure(settings: Settings, { channel, directory }: Placement): Promise<Settings> {
  const rules: Rule[] = [];
  for (const [place, rule] of settings.rules.entries()) {
    const field = `rules.${place}`;
    if (rules.some(({ name }) => name === rule.name))
      throw invalid(`${field}.name`, 'is that of another rule');
    checkShape(field, rule);
    await checkExpression(`${field}.when`, rule.when, 'condition', settings.namespaces);
    await checkExpression(
      `${field}.unlessFollowedBy`,
      rule.unlessFollowedBy,
      'condition',
      settings.namespaces,
    );
    await checkExpression(`${field}.by`, rule.by, 'key', settings.namespaces);
    const raise = rule.raise && registeredName(directory, 'channel', `${field}.raise`, rule.raise);
    if (raise === channel) throw invalid(`${field}.raise`, 'must be another channel');
    rules.push(raise ? { ...rule, raise } : rule);
  }
  return { ...settings, rules };
}

function checkShape(field: string, rule: Rule): void {
  const [kind, otherKind] = windowKinds.filter((name) => rule[name] !== undefined);
  if (!rule.action && !rule.raise) throw invalid(`${field}.action`, 'is required, unless raise is given');
  if (!kind) {
    const stray = (['withinSeconds', 'by'] as const).find((name) => rule[name] !== undefined);
    if (stray) throw invalid(`${field}.${stray}`, `needs one of ${windowKinds.join(', ')}`);
    return;
  }
  if (otherKind) throw invalid(`${field}.${otherKind}`, `cannot be in one rule with ${kind}`);
  if (rule.withinSeconds === undefined) throw invalid(`${field}.withinSeconds`, `is required with ${kind}`);
  if (rule.action === 'approve')
    throw invalid(`${field}.action`, 'cannot be approve in a rule with a window');
  if (rule.action && kind === 'unlessFollowedBy')
    throw invalid(`${field}.action`, 'cannot apply to a message that did not come; use raise');
}
