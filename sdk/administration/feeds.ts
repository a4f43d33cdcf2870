import { Readable } from 'node:stream';
import type { PolledFeed, PolledFeedSettings } from '../protocol/api/feeds.js';
import type { Sent } from '../protocol/api/messages.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** Publishing from Atom and RSS. A publisher has at most one polled feed for each channel. */
export class Feeds {
  constructor(private readonly session: Session) {}

  /** Publishes an Atom entry, or the entries of an Atom or RSS feed, oldest first. A repeat is published once. */
  async post(channel: string, xml: string | Uint8Array, { signal }: CallOptions = {}): Promise<Sent[]> {
    const bytes = (): Readable => Readable.from(Buffer.from(xml));
    const answer = await this.session.call<Sent | { items: Sent[] }>(
      'POST',
      path`/v1/channels/${channel}/feed`,
      {
        upload: { contentType: 'application/xml', bytes, isRepeatable: true },
        signal,
      },
    );
    return 'items' in answer ? answer.items : [answer];
  }

  /** Has the gateway poll a feed, starting now, and publish its new entries. Omitted settings stay as they are. */
  poll(
    channel: string,
    settings: PolledFeedSettings = {},
    { signal }: CallOptions = {},
  ): Promise<PolledFeed> {
    return this.session.call('PUT', base(channel), { json: settings, signal });
  }

  get(channel: string, { signal }: CallOptions = {}): Promise<PolledFeed> {
    return this.session.call('GET', base(channel), { signal });
  }

  list(options: CallOptions = {}): AsyncIterable<PolledFeed> {
    return this.session.list('/v1/polled-feeds', options);
  }

  /** Also forgets which entries the feed has had. */
  stopPolling(channel: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', base(channel), { signal });
  }
}

function base(channel: string): string {
  return path`/v1/channels/${channel}/polled-feed`;
}
