import type * as api from '../protocol/api/channels.js';
import type { Request } from '../protocol/api/requests.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';
import type { ForceOptions } from './members.js';

export function subscriptionPath(channel: string, member: string): string {
  return path`/v1/channels/${channel}/subscriptions/${member}`;
}

export class Subscriptions {
  constructor(private readonly session: Session) {}

  /** Subscribes a member, or changes the terms given. In force on return. */
  set(
    channel: string,
    member: string,
    terms: api.SubscriptionChange = {},
    { force, signal }: ForceOptions = {},
  ): Promise<api.Subscription> {
    return this.session.call('PUT', subscriptionPath(channel, member), {
      json: terms,
      query: { force },
      signal,
    });
  }

  remove(channel: string, member: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('DELETE', subscriptionPath(channel, member), { query: { force }, signal });
  }

  /** The terms and the backlog. */
  status(channel: string, member: string, { signal }: CallOptions = {}): Promise<api.SubscriptionStatus> {
    return this.session.call('GET', subscriptionPath(channel, member), { signal });
  }

  /** Asks the owner for a right: to subscribe, upgrade or degrade. The decision comes as a notice. */
  ask(channel: string, wish: api.SubscriptionRequest = {}, { signal }: CallOptions = {}): Promise<Request> {
    return this.session.call('POST', path`/v1/channels/${channel}/requests`, { json: wish, signal });
  }

  ofChannel(channel: string, options?: CallOptions): AsyncIterable<api.Subscription> {
    return this.session.list(path`/v1/channels/${channel}/subscriptions`, options);
  }

  ofMember(member: string, options?: CallOptions): AsyncIterable<api.Subscription> {
    return this.session.list(path`/v1/members/${member}/subscriptions`, options);
  }

  /** Makes the blocking message a dead letter. With an `id`, only if that is the one that blocks. */
  setAside(
    channel: string,
    member: string,
    { signal, ...json }: CallOptions & { id?: string; reason?: string } = {},
  ): Promise<{ id: string }> {
    return this.session.call('POST', `${subscriptionPath(channel, member)}/set-aside`, { json, signal });
  }
}
