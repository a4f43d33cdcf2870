import { setTimeout as sleep } from 'node:timers/promises';
import type { FoundMessage } from '../../sdk/protocol/api/overview.js';
import { isRetryable } from '../../sdk/protocol/errors.js';
import { ignore } from '../../sdk/protocol/waiting.js';
import { path } from '../../sdk/rest.js';
import type { Client } from '../client/client.js';
import { all, first, lastOf } from '../client/selection.js';
import { Failure } from '../terminal/failure.js';
import { printableJson } from '../terminal/printable.js';
import { Table } from '../terminal/table.js';
import { time } from '../terminal/words.js';
import { findMessages } from './finding.js';
import { historyReader, isReadable, journalReader, mostAtOnce, slackMs } from './readers.js';
import { showMessage } from './showing.js';
import { storedMessages } from './stored.js';

export interface WatchOptions {
  last?: number;
  since?: string;
  wait?: number;
  keys?: string;
  save?: string;
}

const pollMs = 500;
const dayMs = 86_400_000;

/** Follows a channel without touching any subscription. Yields once for each message that it has printed. */
export async function* watch(
  client: Client,
  channel: string,
  options: WatchOptions,
  interrupted: AbortSignal,
): AsyncGenerator<void, void> {
  const { last = options.since ? mostAtOnce : 10, wait = Infinity, save } = options;
  const { output } = client;
  const now = await gatewayClock(client, channel);
  const since = options.since ?? new Date(now() - (last > 0 ? dayMs : slackMs)).toISOString();
  const startedAt = now();
  const recent = await all(first(last + 1, findMessages(client, { channel, since })));
  const { history } = await storedMessages(client, options.keys);

  /** Prints what is given, and then whatever each look finds. An outage is waited out, unless the wait is limited. */
  async function* follow<Item>(
    start: Item[],
    look: () => AsyncIterable<Item>,
    print: (item: Item) => Promise<void>,
  ): AsyncGenerator<void, void> {
    let cameAt = performance.now();
    let isCutOff = false;
    for (let items: Item[] | AsyncIterable<Item> = start; !interrupted.aborted; items = look()) {
      try {
        for await (const item of items) {
          if (interrupted.aborted as boolean) return;
          await print(item);
          yield;
          cameAt = performance.now();
        }
        isCutOff = false;
      } catch (error) {
        if (!isRetryable(error) || wait < Infinity) throw error;
        if (!isCutOff) output.note(`${error.message}. Trying again.`);
        isCutOff = true;
      }
      if (performance.now() - cameAt >= wait * 1000) return;
      await sleep(pollMs, undefined, { signal: interrupted }).catch(ignore);
    }
  }

  if (await isReadable(history, channel)) {
    const look = historyReader(history, channel, { since: recent[last]?.sentAt ?? since });
    yield* follow(await lastOf(last, look()), look, (message) => showMessage(output, message, { save }));
    return;
  }
  if (save !== undefined)
    throw new Failure(
      'usage',
      `You cannot read a history of ${channel}, so there is nothing to save. Add --consume to take your messages.`,
    );
  output.note('Watching without bodies. To take and acknowledge your messages, add --consume.');
  const table = new Table();
  const print = (message: FoundMessage): Promise<void> => {
    const { sentAt, id, sender, status, type, correlationId } = message;
    return output.write(
      output.isJson
        ? `${printableJson(message)}\n`
        : table.lay([[time(sentAt), id, sender, status, type, correlationId]]),
    );
  };
  const place = { since: Date.parse(since), lookedAt: startedAt, seen: recent[0]?.id };
  yield* follow(recent.slice(0, last).reverse(), journalReader(client, channel, place, now), print);
}

/** This machine's own may be wrong. It also fails for a channel that does not exist. */
async function gatewayClock(client: Client, channel: string): Promise<() => number> {
  const answer = await client.session.fetch({ method: 'GET', path: path`/v1/channels/${channel}` });
  await answer.arrayBuffer();
  const aheadMs = Date.parse(answer.headers.get('date') ?? '') - Date.now() || 0;
  return () => Date.now() + aheadMs;
}
