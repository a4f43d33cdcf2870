import type { Deputy } from '../protocol/api/credentials.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** The members who decide on a channel's held messages beside its owner. */
export class Deputies {
  constructor(private readonly session: Session) {}

  appoint(channel: string, member: string, { signal }: CallOptions = {}): Promise<Deputy> {
    return this.session.call('PUT', path`/v1/channels/${channel}/deputies/${member}`, { signal });
  }

  dismiss(channel: string, member: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/channels/${channel}/deputies/${member}`, { signal });
  }

  list(channel: string, options?: CallOptions): AsyncIterable<Deputy> {
    return this.session.list(path`/v1/channels/${channel}/deputies`, options);
  }

  /** The channels that a member is a deputy of. */
  listOf(member: string, options?: CallOptions): AsyncIterable<Deputy> {
    return this.session.list(path`/v1/members/${member}/deputyships`, options);
  }
}
