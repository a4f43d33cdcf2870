/*
 * The rules in the extension's state. Each is there twice: with its service's announcement, and under its type,
 * so that a message reads only those that can match it.
 */
import type { RoutedService } from '../../sdk/protocol/api/router.js';
import type { Directory, State } from '../contract.js';
import { boundsOf, type Condition, type Settings } from './settings.js';
import { isWithin, patternsOver } from './type-patterns.js';

export interface Rule {
  name: string;
  /** In its announcement, from 0. */
  place: number;
  type: string;
  when?: Condition;
  synchronous: boolean;
}

/** Some or all of one service's rules. */
export interface Offer {
  service: string;
  /** A member that is registered anew under the name does not inherit them. */
  memberId: number;
  namespaces?: Record<string, string>;
  rules: Rule[];
}

export type Announced = Offer & Pick<RoutedService, 'announcedAt' | 'reach'>;

export const servicePrefix = 'service:';

/** It ends in a colon, which no name has, so that as a prefix it finds one service alone. */
export const serviceKey = (service: string): string => `${servicePrefix}${service}:`;
const typeKey = (pattern: string): string => `type:${pattern}`;

export function replaceRules(state: State, announced: Announced): void {
  const { service, memberId, namespaces, rules } = announced;
  const earlier = state.get(serviceKey(service)) as Announced | undefined;
  for (const pattern of new Set([...(earlier?.rules ?? []), ...rules].map(({ type }) => type))) {
    const offers = offersUnder(state, pattern).filter((offer) => offer.service !== service);
    const own = rules.filter(({ type }) => type === pattern);
    if (own.length > 0) offers.push({ service, memberId, namespaces, rules: own });
    if (offers.length > 0) state.set(typeKey(pattern), offers);
    else state.delete(typeKey(pattern));
  }
  if (rules.length > 0) state.set(serviceKey(service), announced);
  else state.delete(serviceKey(service));
}

/** The rules that a type fits, with one offer for each service. */
export function offersFor(state: State, type: string | null): Offer[] {
  const offers = new Map<string, Offer>();
  for (const offer of patternsOver(type).flatMap((pattern) => offersUnder(state, pattern))) {
    const others = offers.get(offer.service)?.rules;
    if (others) offer.rules = [...others, ...offer.rules].sort((one, other) => one.place - other.place);
    offers.set(offer.service, offer);
  }
  return [...offers.values()];
}

/** Why the owner's bounds, as they are now, leave no room for a rule. A rule for wider types keeps what is left. */
export function lapseOf(
  { settings, directory }: { settings: Settings; directory: Directory },
  { service, memberId }: Offer,
  rule: Rule,
): string | undefined {
  const bounds = boundsOf(settings).get(service);
  if (!bounds || directory.member(service)?.id !== memberId) return `${service} is not admitted`;
  if (rule.place >= bounds.maxRules)
    return `${service} has more rules than its maxRules of ${bounds.maxRules}`;
  if (rule.synchronous && !bounds.maySynchronise) return `${service} may not be synchronous`;
  const overlaps =
    isWithin(rule.type, bounds.types) ||
    [...bounds.types].some((type) => patternsOver(type).includes(rule.type));
  return overlaps ? undefined : `${service} may not have the type ${rule.type}`;
}

function offersUnder(state: State, pattern: string): Offer[] {
  return (state.get(typeKey(pattern)) as Offer[] | undefined) ?? [];
}
