import type { Case } from '../protocol/api/process.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** The cases of the extension `process`, on the channel where its pattern is set. */
export class Cases {
  constructor(private readonly session: Session) {}

  /** Those that are open, oldest first. */
  list(channel: string, options?: CallOptions): AsyncIterable<Case> {
    return this.session.list(path`/v1/channels/${channel}/cases`, options);
  }

  /** Also finds one that has ended, for as long as it is remembered. */
  get(channel: string, correlationId: string, { signal }: CallOptions = {}): Promise<Case> {
    return this.session.call('GET', path`/v1/channels/${channel}/cases/${correlationId}`, { signal });
  }
}
