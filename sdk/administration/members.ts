import type * as api from '../protocol/api/members.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

export interface ForceOptions extends CallOptions {
  /** Go ahead even if undelivered messages are discarded. */
  force?: boolean;
}

export class Members {
  constructor(private readonly session: Session) {}

  /** For administrators. With no password, the answer holds a one-time invitation. */
  register(member: api.NewMember, { signal }: CallOptions = {}): Promise<api.RegisteredMember> {
    return this.session.call('POST', '/v1/members', { json: member, signal });
  }

  /** For administrators: a new invitation, for a member that has lost its password. */
  invite(name: string, { signal }: CallOptions = {}): Promise<api.Invitation> {
    return this.session.call('POST', path`/v1/members/${name}/invitation`, { signal });
  }

  /** For administrators. The last one cannot step down. */
  setRole(name: string, role: api.Role, { force, signal }: ForceOptions = {}): Promise<api.Member> {
    return this.session.call('PUT', path`/v1/members/${name}/role`, {
      json: { role },
      query: { force },
      signal,
    });
  }

  unregister(name: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/members/${name}`, { query: { force }, signal });
  }

  get(name: string, { signal }: CallOptions = {}): Promise<api.Member> {
    return this.session.call('GET', path`/v1/members/${name}`, { signal });
  }

  list(options?: CallOptions & { search?: string }): AsyncIterable<api.Member> {
    return this.session.list('/v1/members', options);
  }

  /** For administrators. */
  setQuotas(name: string, quotas: api.QuotaChange, { signal }: CallOptions = {}): Promise<api.Quotas> {
    return this.session.call('PUT', path`/v1/members/${name}/quotas`, { json: quotas, signal });
  }
}

/** The rules and quotas that apply to all members. */
export class Policies {
  constructor(private readonly session: Session) {}

  get({ signal }: CallOptions = {}): Promise<api.Policy> {
    return this.session.call('GET', '/v1/policy', { signal });
  }

  /** For administrators. */
  update(change: api.PolicyChange, { signal }: CallOptions = {}): Promise<api.Policy> {
    return this.session.call('PUT', '/v1/policy', { json: change, signal });
  }
}
