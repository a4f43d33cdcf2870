import type * as api from '../protocol/api/channels.js';
import type { Request } from '../protocol/api/requests.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';
import type { ForceOptions } from './members.js';

export class Channels {
  constructor(private readonly session: Session) {}

  /** Where an administrator must approve new channels, the answer is the request instead, which has a `status`. */
  create(channel: api.NewChannel, { signal }: CallOptions = {}): Promise<api.Channel | Request> {
    return this.session.call('POST', '/v1/channels', { json: channel, signal });
  }

  get(name: string, { signal }: CallOptions = {}): Promise<api.Channel> {
    return this.session.call('GET', path`/v1/channels/${name}`, { signal });
  }

  /** The catalogue. `search` looks in names and descriptions. */
  list(options?: CallOptions & { search?: string; owner?: string }): AsyncIterable<api.Channel> {
    return this.session.list('/v1/channels', options);
  }

  /** Changes the fields given. A new `owner` hands the channel over. */
  update(
    name: string,
    change: api.ChannelChange,
    { force, signal }: ForceOptions = {},
  ): Promise<api.Channel> {
    return this.session.call('PUT', path`/v1/channels/${name}`, { json: change, query: { force }, signal });
  }

  destroy(name: string, { force, signal }: ForceOptions = {}): Promise<void> {
    return this.session.call('DELETE', path`/v1/channels/${name}`, { query: { force }, signal });
  }
}
