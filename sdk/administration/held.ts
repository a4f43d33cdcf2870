import type { StoredMessage } from '../message.js';
import type { Opener } from '../opener.js';
import type * as api from '../protocol/api/messages.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** Messages that wait for a channel's owner. One sender's are published in the order sent, whatever the order of approval. */
export class Held {
  constructor(
    private readonly session: Session,
    private readonly opener: Opener,
  ) {}

  list(channel: string, options?: CallOptions): AsyncIterable<api.HeldMessage> {
    return this.session.list(path`/v1/channels/${channel}/held`, options);
  }

  async get(
    channel: string,
    id: string,
    { signal }: CallOptions = {},
  ): Promise<StoredMessage<api.HeldMessage>> {
    return this.opener.present(
      await this.session.call<api.HeldMessage>('GET', path`/v1/channels/${channel}/held/${id}`, { signal }),
    );
  }

  approve(channel: string, id: string, { signal }: CallOptions = {}): Promise<api.Tracking> {
    return this.session.call('POST', path`/v1/channels/${channel}/held/${id}/approve`, { signal });
  }

  reject(channel: string, id: string, reason?: string, { signal }: CallOptions = {}): Promise<api.Tracking> {
    return this.session.call('POST', path`/v1/channels/${channel}/held/${id}/reject`, {
      json: { reason },
      signal,
    });
  }

  approveMany(
    channel: string,
    selection: api.HeldSelection,
    { signal }: CallOptions = {},
  ): Promise<api.Affected> {
    return this.session.call('POST', path`/v1/channels/${channel}/held/approve`, { json: selection, signal });
  }

  rejectMany(
    channel: string,
    selection: api.HeldSelection,
    { signal }: CallOptions = {},
  ): Promise<api.Affected> {
    return this.session.call('POST', path`/v1/channels/${channel}/held/reject`, { json: selection, signal });
  }
}
