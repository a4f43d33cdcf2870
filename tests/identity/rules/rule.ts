import type { CallOptions } from '../../http/client.js';
import type { Actor, Cast, Role, World } from '../world.js';

/** Unless it says otherwise, a call is about the channel `cases`, its subscriber `reader`, and the member `owner`. */
export interface Attempt extends CallOptions {
  params?: Record<string, string>;
  query?: string;
  /** Stand-ins, for a call that would use up whoever makes it. */
  cast?: Partial<Cast>;
  /** Tidies up once a permitted call has been made. */
  after?: () => Promise<unknown>;
}

export interface Rule<Prepared = Attempt> {
  /** A key may do what its member may, and need not be listed. */
  who: readonly Role[];
  /** Keys are refused. */
  needsPassword?: true;
  /** Others are told that there is no such thing. */
  hidden?: true;
  /** Makes a call that will succeed for `caller`. It is tried as everyone who must be refused first. */
  call?: (world: World, caller: Actor) => Prepared | Promise<Prepared>;
}

export type Rules = Record<string, Rule>;

export const participants = ['outsider', 'writer', 'reader', 'deputy', 'owner', 'administrator'] as const;
export const individuals = [...participants, 'auditor'] as const;
export const members = [...individuals, 'alliance'] as const;
export const anyone = [...members, 'stranger'] as const;
export const senders = [...participants, 'alliance'] as const;
export const writers = ['writer', 'owner', 'alliance'] as const;
export const moderators = ['owner', 'deputy'] as const;
export const managers = ['owner', 'administrator'] as const;
export const supervisors = ['administrator', 'auditor'] as const;
export const overseers = ['owner', ...supervisors] as const;

let visitors = 0;

/** Visitors are limited by their address, so each call comes by way of a proxy, from another. */
export const asNewVisitor = () => ({ headers: { 'x-forwarded-for': `192.0.2.${++visitors}` } });

/** The same rule for several operations, whose ids are separated by spaces. */
export function each(operationIds: string, rule: Rule): Rules {
  return Object.fromEntries(operationIds.split(' ').map((id) => [id, rule]));
}
