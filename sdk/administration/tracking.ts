import type * as api from '../protocol/api/tracking.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** Timelines and conditions, on channels where the extension `tracking` is enabled. */
export class TrackingCalls {
  constructor(private readonly session: Session) {}

  /** What happened to a message, its original and all their copies, as far as the caller may know. */
  timeline(id: string, { signal }: CallOptions = {}): Promise<api.Timeline> {
    return this.session.call('GET', path`/v1/messages/${id}/timeline`, { signal });
  }

  /** The messages with a correlation id that the caller may know of. A new one is found after about a second. */
  search(correlationId: string, options?: CallOptions): AsyncIterable<api.TrackedMessage> {
    const query = { ...options, correlationId };
    return this.session.list('/v1/tracking/messages', query);
  }

  /** Attaches a condition to a message that the caller has sent. It ends in one notice: met or overdue. */
  attach(
    id: string,
    condition: Omit<api.NewCondition, 'deadline'> & { deadline?: Date | string },
    { signal }: CallOptions = {},
  ): Promise<api.Condition> {
    return this.session.call('POST', path`/v1/messages/${id}/conditions`, { json: condition, signal });
  }

  condition(id: string, { signal }: CallOptions = {}): Promise<api.Condition> {
    return this.session.call('GET', path`/v1/tracking/conditions/${id}`, { signal });
  }

  /** Those whose notice goes to the caller. */
  conditions(
    options?: CallOptions & Partial<Pick<api.Condition, 'status' | 'messageId'>>,
  ): AsyncIterable<api.Condition> {
    return this.session.list('/v1/tracking/conditions', options);
  }
}
