import type * as api from '../protocol/api/requests.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';
import type { ForceOptions } from './members.js';

/** Requests to register, for a channel or for a right: those that the member made, and those that it decides. */
export class Requests {
  constructor(private readonly session: Session) {}

  list(options?: CallOptions & { status?: api.RequestStatus }): AsyncIterable<api.Request> {
    return this.session.list('/v1/requests', options);
  }

  get(id: string, { signal }: CallOptions = {}): Promise<api.Request> {
    return this.session.call('GET', path`/v1/requests/${id}`, { signal });
  }

  approve(id: string, { force, signal }: ForceOptions = {}): Promise<api.DecidedRequest> {
    return this.session.call('POST', path`/v1/requests/${id}/approve`, { query: { force }, signal });
  }

  reject(id: string, reason?: string, { signal }: CallOptions = {}): Promise<api.Request> {
    return this.session.call('POST', path`/v1/requests/${id}/reject`, { json: { reason }, signal });
  }

  withdraw(id: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/requests/${id}`, { signal });
  }
}
