import type * as api from '../protocol/api/alliances.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';
import type { ForceOptions } from './members.js';

/** Groups of members that are subscribed and addressed as one. To send as one, `connect` with `actingAs`. */
export class Alliances {
  constructor(private readonly session: Session) {}

  /** The caller is its first ally, and its leader. */
  found(alliance: api.NewAlliance, { signal }: CallOptions = {}): Promise<api.Alliance> {
    return this.session.call('POST', '/v1/alliances', { json: alliance, signal });
  }

  get(name: string, { signal }: CallOptions = {}): Promise<api.Alliance> {
    return this.session.call('GET', path`/v1/alliances/${name}`, { signal });
  }

  /** Those that the caller is in or is invited to; for an administrator, all. */
  list(options?: CallOptions): AsyncIterable<api.Alliance> {
    return this.session.list('/v1/alliances', options);
  }

  /** For the leader. */
  invite(name: string, member: string, { signal }: CallOptions = {}): Promise<api.Alliance> {
    return this.session.call('PUT', path`/v1/alliances/${name}/allies/${member}`, { signal });
  }

  /** Accepts an invitation. */
  join(name: string, { signal }: CallOptions = {}): Promise<api.Alliance> {
    return this.session.call('POST', path`/v1/alliances/${name}/join`, { signal });
  }

  /** Leaves, or declines an invitation. */
  leave(name: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('POST', path`/v1/alliances/${name}/leave`, { query: { force }, signal });
  }

  /** For the leader or an administrator: removes an ally, or withdraws an invitation. */
  remove(name: string, member: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/alliances/${name}/allies/${member}`, {
      query: { force },
      signal,
    });
  }

  /** For the leader or an administrator. */
  dissolve(name: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/alliances/${name}`, { query: { force }, signal });
  }
}
