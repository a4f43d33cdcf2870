/* Turns what a sender or an owner asks for into conditions. */
import { type ConditionRule, type NewCondition, trackingLimits } from '../../sdk/protocol/api/tracking.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { checkTime } from '../../sdk/protocol/header.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import type { Host } from '../built-in.js';
import type { Directory } from '../contract.js';
import { type ConditionToOpen, neededOf } from './conditions.js';
import type { Traced } from './journal-port.js';
import { matches, type Published, type RunWithHeaders } from './runs.js';

type Terms = Pick<NewCondition, 'from' | 'atLeast'>;

/** Throws if the terms name a stranger or can never be met. Returns the members in `from`. */
export function checkTerms(
  directory: Directory,
  { from, atLeast }: Terms,
  prefix = '',
): number[] | undefined {
  const parties = from?.map((name, index) => {
    const member = directory.member(name);
    if (!member) throw invalid(`${prefix}from.${index}`, `is not a member: ${JSON.stringify(name)}`);
    return member.id;
  });
  if (parties && new Set(parties).size < parties.length)
    throw invalid(`${prefix}from`, 'names a member twice');
  if (parties && (atLeast ?? 0) > parties.length)
    throw invalid(`${prefix}atLeast`, `is more than the ${parties.length} in from`);
  return parties;
}

/** The condition that a sender attaches to its message. */
export function conditionOn({ directory }: Host, message: Traced, wish: NewCondition): ConditionToOpen {
  const { id, status } = message.tracking;
  const recipients = status === 'published' ? message.recipients.map(({ memberId }) => memberId) : undefined;
  const named = checkTerms(directory, wish);
  const outsider = named?.findIndex((party) => recipients?.includes(party) === false) ?? -1;
  if (wish.expect === 'acknowledgement' && outsider >= 0)
    throw invalid(`from.${outsider}`, 'is not a recipient of the message');
  const parties = named ?? recipients;
  const needed = wish.atLeast ?? (parties && neededOf(wish.expect, parties.length));
  if (parties && (needed ?? 0) > parties.length)
    throw invalid('atLeast', `is more than the message's ${parties.length} recipients`);
  return {
    ...message.span,
    watcherId: message.senderId,
    channelId: message.channelId,
    messageId: id,
    correlationId: message.header.correlationId ?? id,
    label: wish.label ?? null,
    expect: wish.expect,
    parties: parties ?? null,
    needed: needed ?? null,
    deadline: deadlineOf(wish),
  };
}

/** The conditions that one of the owner's rules puts on a run's messages. */
export function conditionsByRule(
  { directory }: Host,
  rule: ConditionRule,
  run: Published<RunWithHeaders>,
  recipients: number[],
): ConditionToOpen[] {
  // A member that has been unregistered is still needed, so that its absence is noticed.
  const named = rule.from?.map((name) => directory.member(name)?.id).filter((id) => id !== run.senderId);
  const isForOwner =
    rule.notify === 'owner' || !directory.channel(mailboxName(directory.memberName(run.senderId)));
  const common = {
    watcherId: isForOwner ? directory.ownerIdOf(run.channelId) : run.senderId,
    channelId: run.channelId,
    stream: run.stream,
    label: rule.label ?? null,
    expect: rule.expect,
    parties: named?.filter((id) => id !== undefined) ?? recipients,
    needed: rule.atLeast ?? neededOf(rule.expect, (named ?? recipients).length),
    publishedAt: run.at,
    deadline: new Date(run.at.getTime() + rule.withinSeconds * 1000),
  };
  return run.headers.flatMap((header, index) => {
    if (!matches(rule, header)) return [];
    const id = messageId(run, index);
    return {
      ...common,
      messageId: id,
      number: run.number + index,
      correlationId: header.correlationId ?? id,
    };
  });
}

function deadlineOf({ withinSeconds, deadline }: NewCondition): Date {
  if ((withinSeconds === undefined) === (deadline === undefined))
    throw invalid('deadline', 'or withinSeconds must be given, and not both');
  if (withinSeconds !== undefined) return new Date(Date.now() + withinSeconds * 1000);
  const time = new Date(checkTime('deadline', deadline));
  const seconds = (time.getTime() - Date.now()) / 1000;
  if (seconds <= 0 || seconds > trackingLimits.longestWaitSeconds)
    throw invalid('deadline', 'must be in the future, by a year at most');
  return time;
}
