import type { StoredMessage } from '../message.js';
import type { Opener } from '../opener.js';
import type * as api from '../protocol/api/history.js';
import { checkTime } from '../protocol/header.js';
import { type CallOptions, path } from '../rest.js';
import type { Session } from '../session.js';

/** The first sequence or time that is wanted. Without either, all that the reader may have. */
export interface HistoryOptions extends CallOptions {
  from?: number;
  since?: Date | string;
}

export type PastMessage = StoredMessage<Omit<api.PastMessage, 'body' | 'bodyBase64'>>;

/** What a channel with the extension `history` has kept, for its readers. */
export class History {
  constructor(
    private readonly session: Session,
    private readonly opener: Opener,
  ) {}

  /** Oldest first, a page at a time. It leaves the subscription as it is. */
  async *list(
    channel: string,
    options: HistoryOptions & { limit?: number } = {},
  ): AsyncIterable<PastMessage> {
    const query = { ...options, ...startOf(options) };
    for await (const message of this.session.list<api.PastMessage>(base(channel), query))
      yield await this.opener.present(message);
  }

  /** Has the messages delivered again, in order and to this reader alone, with `marks.replayOf`. */
  async replay(channel: string, options: HistoryOptions = {}): Promise<api.Replay> {
    return this.session.call('POST', `${base(channel)}/replay`, {
      json: startOf(options),
      signal: options.signal,
    });
  }

  replayStatus(channel: string, { signal }: CallOptions = {}): Promise<api.Replay> {
    return this.session.call('GET', `${base(channel)}/replay`, { signal });
  }

  /** What the replay has queued still arrives. */
  stopReplay(channel: string, { signal }: CallOptions = {}): Promise<void> {
    return this.session.call('DELETE', `${base(channel)}/replay`, { signal });
  }
}

function base(channel: string): string {
  return path`/v1/channels/${channel}/history`;
}

function startOf({ from, since }: HistoryOptions): api.HistoryStart {
  return { from, since: since && checkTime('since', since) };
}
