import type { Attention, Concern, FoundMessage, MessageQuery } from '../../sdk/protocol/api/overview.js';
import type { CallOptions } from '../../sdk/rest.js';
import type { Client } from '../client/client.js';

/** Newest first. */
export function findMessages(client: Client, query: MessageQuery): AsyncIterable<FoundMessage> {
  return client.session.list('/v1/messages', query as CallOptions);
}

export function attentionOf(client: Client): Promise<Attention> {
  return client.session.call('GET', '/v1/overview/attention');
}

/** Where such messages wait. The gateway names only the places that have waited longest, so the user is told of the rest. */
export async function concernsOf(client: Client, kind: 'held' | 'deadLetters'): Promise<Concern[]> {
  const { total, items } = (await attentionOf(client))[kind];
  const rest = total - items.reduce((sum, { count = 1 }) => sum + count, 0);
  if (rest > 0) console.error(`${rest} more wait on other channels. Name a channel to list all of its own.`);
  return items;
}
