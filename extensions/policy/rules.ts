import { createHash } from 'node:crypto';
import type { MessageReference, PolicyEvent } from '../../sdk/protocol/api/process.js';
import type { Context, Message } from '../contract.js';
import { type Answers, Conditions } from '../vertical/conditions.js';
import { perSettings } from '../vertical/per-settings.js';
import { referenceTo } from '../vertical/selector.js';
import type { Rule, Settings } from './settings.js';

type Stage = 'admit' | 'publish' | 'rejected';

/** Waits begin and end on `publish`, so that a message which never reaches its readers does neither. */
const appliesAt: Record<Stage, (rule: Rule) => boolean> = {
  admit: (rule) => !rule.unlessFollowedBy && (!rule.rejections || rule.action !== undefined),
  publish: (rule) => rule.unlessFollowedBy !== undefined,
  rejected: (rule) => rule.rejections !== undefined,
};

export const stagesOf = perSettings(({ rules: all, namespaces }: Settings) => {
  const at = (stage: Stage): { rules: Rule[]; conditions: Conditions } => {
    const rules = all.filter(appliesAt[stage]);
    const condition = rules.flatMap((rule) => [rule.when, rule.unlessFollowedBy]);
    return { rules, conditions: new Conditions({ condition, key: rules.map(({ by }) => by) }, namespaces) };
  };
  return { admit: at('admit'), publish: at('publish'), rejected: at('rejected') };
});

/** A rule that a message concerns. */
export interface Match {
  rule: Rule;
  /** It meets `when`; if not, it meets `unlessFollowedBy`. */
  isSubject: boolean;
  isFollower: boolean;
  key?: string;
}

/** A rule that cannot be evaluated for a message. */
export interface Doubt {
  rule: Rule;
  reason: string;
}

export function consult(stage: Stage, message: Message, context: Context<Settings>): (Match | Doubt)[] {
  const { rules, conditions } = stagesOf(context.settings)[stage];
  if (rules.length === 0) return [];
  const answers = conditions.on(message, context);
  return rules.flatMap((rule) => match(rule, message, answers) ?? []);
}

function match(rule: Rule, message: Message, answers: Answers): Match | Doubt | undefined {
  const doubt = ({ error }: { error: string }): Doubt => {
    return { rule, reason: `The rule ${JSON.stringify(rule.name)} cannot be evaluated: ${error}` };
  };
  const subject = answers.condition(rule.when);
  if ('error' in subject) return doubt(subject);
  const follower = rule.unlessFollowedBy ? answers.condition(rule.unlessFollowedBy) : { value: false };
  if ('error' in follower) return doubt(follower);
  if (!subject.value && !follower.value) return undefined;
  const key = rule.by ? answers.key(rule.by) : { value: defaultKey(rule, message) };
  if ('error' in key) return doubt(key);
  return { rule, isSubject: subject.value, isFollower: follower.value, key: key.value };
}

function defaultKey(rule: Rule, { sender, correlationId }: Message): string | undefined {
  if (rule.withinSeconds === undefined) return undefined;
  return rule.unlessFollowedBy ? (correlationId ?? '') : sender;
}

/** A digest, as the key may be any text from a body. A rule that changes its kind or its key starts afresh. */
export function stateKey({ rule, key }: Match): string {
  const identity = [rule.name, rule.by, !rule.messages, !rule.rejections, key];
  return createHash('sha256').update(JSON.stringify(identity)).digest('base64url');
}

export function reasonOf({
  name,
  reason,
  messages,
  rejections,
  unlessFollowedBy,
  withinSeconds = 0,
}: Rule): string {
  const rule = `The rule ${JSON.stringify(name)} applies`;
  if (reason) return reason;
  if (unlessFollowedBy) return `${rule}: nothing followed within ${withinSeconds} seconds`;
  const count = messages ?? rejections;
  return count
    ? `${rule}: ${count} ${messages ? 'messages' : 'rejections'} within ${withinSeconds} seconds`
    : rule;
}

/** If the owner may no longer write to the rule's channel, the event goes to its mailbox. */
export function raise(
  finding: Doubt | Pick<Match, 'rule' | 'key'>,
  message: MessageReference,
  context: Context<Settings>,
): void {
  const { rule } = finding;
  if (!rule.raise) return;
  const cause =
    'reason' in finding ? { reason: finding.reason } : { reason: reasonOf(rule), key: finding.key };
  const event: PolicyEvent = {
    channel: context.channel,
    rule: rule.name,
    ...cause,
    message: referenceTo(message),
  };
  const draft = {
    type: 'quayside.policy.raised',
    correlationId: message.correlationId ?? undefined,
    body: event,
  };
  if (!context.emit(rule.raise, draft)) context.notify(context.owner, 'raised', event);
}
