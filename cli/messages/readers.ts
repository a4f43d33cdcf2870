/* Two ways to learn what has come to a channel since the last look, neither of which touches a subscription. */
import type { History, HistoryOptions, PastMessage } from '../../sdk/administration/history.js';
import type { FoundMessage } from '../../sdk/protocol/api/overview.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Client } from '../client/client.js';
import { all } from '../client/selection.js';
import { findMessages } from './finding.js';

export const mostAtOnce = 1000;
/** Between a message's time and its commit. */
export const slackMs = 60_000;

export async function isReadable(history: History, channel: string): Promise<boolean> {
  try {
    await all(history.list(channel, { from: Number.MAX_SAFE_INTEGER }));
    return true;
  } catch (error) {
    if (error instanceof QuaysideError && ['forbidden', 'not_found', 'conflict'].includes(error.code))
      return false;
    throw error;
  }
}

/** Whole messages, for a reader of a channel with the extension `history`. */
export function historyReader(
  history: History,
  channel: string,
  start: HistoryOptions,
): () => AsyncGenerator<PastMessage> {
  return async function* () {
    for await (const message of history.list(channel, start)) {
      yield message;
      start = { from: message.sequence + 1 };
    }
  };
}

/** Who sent what, for anyone who may know of it. The search goes from the newest back to the one last `seen`. */
export function journalReader(
  client: Client,
  channel: string,
  { since, lookedAt, seen }: { since: number; lookedAt: number; seen?: string },
  now: () => number,
): () => AsyncGenerator<FoundMessage> {
  return async function* () {
    const startedAt = now();
    const fresh: FoundMessage[] = [];
    const query = { channel, since: new Date(Math.max(since, lookedAt - slackMs)).toISOString(), limit: 100 };
    for await (const message of findMessages(client, query)) {
      if (message.id === seen) break;
      if (fresh.push(message) < mostAtOnce) continue;
      console.error('Messages come faster than they can be shown, so some are left out.');
      break;
    }
    lookedAt = startedAt;
    seen = fresh[0]?.id ?? seen;
    yield* fresh.reverse();
  };
}
