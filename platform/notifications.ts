import { once } from 'node:events';
import pg from 'pg';
import { ignore, pause, within } from '../sdk/protocol/waiting.js';
import { poolSettings } from './database.js';

/**
 * Calls back on PostgreSQL notifications until the signal aborts. They are only wake-ups:
 * some are missed when the connection breaks, so whoever listens also polls.
 */
export async function listen(
  url: string,
  topics: Record<string, () => void>,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const client = new pg.Client(poolSettings(url, 1));
    client.on('error', ignore);
    client.on('notification', ({ channel }) => topics[channel]?.());
    await Promise.race([attend(client, Object.keys(topics), signal), once(client, 'end')]).catch(ignore);
    await within(1000, client.end().catch(ignore), ignore);
    await pause(500, signal);
  }
}

async function attend(client: pg.Client, topics: string[], signal: AbortSignal): Promise<void> {
  await client.connect();
  // Repeating LISTEN changes nothing, but finds out a connection that died without a word.
  while (!signal.aborted) {
    await client.query(topics.map((topic) => `LISTEN ${topic}`).join('; '));
    await pause(10_000, signal);
  }
}
