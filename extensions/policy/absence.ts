/* Rules of the form "A with no B within an hour". */
import type { MessageReference } from '../../sdk/protocol/api/process.js';
import type { Context, Message } from '../contract.js';
import { referenceTo } from '../vertical/selector.js';
import { later } from '../vertical/settings.js';
import { type Match, raise, stateKey } from './rules.js';
import type { Settings } from './settings.js';

export interface Wait {
  rule: string;
  key?: string;
  dueAt: number;
  message: MessageReference;
}

/** A second A does not extend the wait of the first. A message that is both ends one wait and begins the next. */
export function followUp(match: Match, message: Message, context: Context<Settings>): void {
  const { now, state } = context;
  const { rule, key, isSubject, isFollower } = match;
  const place = stateKey(match);
  const wait = state.get(place) as Wait | undefined;
  if (wait) {
    // The timer may not have rung yet.
    const isOverdue = wait.dueAt <= now;
    if (!isOverdue && !isFollower) return;
    if (isOverdue) reportAbsence(wait, context);
    state.delete(place);
  }
  if (!isSubject) return;
  const dueAt = later(now, rule.withinSeconds ?? 0);
  state.set(place, { rule: rule.name, key, dueAt, message: referenceTo(message) } satisfies Wait, {
    wakeAt: dueAt,
  });
}

export function reportAbsence({ rule: name, key, message }: Wait, context: Context<Settings>): void {
  const rule = context.settings.rules.find((candidate) => candidate.name === name);
  if (rule?.unlessFollowedBy) raise({ rule, key }, message, context);
}
