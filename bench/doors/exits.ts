import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { loopback, portChooser } from '../../cli/launcher/ports.js';
import type { Exit } from '../quayside.js';
import { logIn, post } from './entrances.js';

interface Borrowed {
  receipt: string;
  bodyBase64: string;
}

/** Receives up to a hundred messages, acknowledges them, and asks again. */
export const byPolling: Exit = async (url, reader, channel, onBody) => {
  const headers = await logIn(url, reader.member);
  const pool = new Pool(url);
  const call = (action: string, input: object): Promise<string> =>
    post(pool, `/v1/channels/${channel}/${action}`, headers, JSON.stringify(input));
  const closing = new AbortController();
  const polling = (async () => {
    while (!closing.signal.aborted) {
      const answer = await call('receive', { max: 100, waitSeconds: 1, base64: true });
      const { messages } = JSON.parse(answer) as { messages: Borrowed[] };
      for (const { bodyBase64 } of messages) onBody(Buffer.from(bodyBase64, 'base64'));
      if (messages.length > 0)
        await call('acknowledge', { receipts: messages.map(({ receipt }) => receipt) });
    }
  })();
  return () => {
    closing.abort();
    return polling.finally(() => pool.close());
  };
};

/** A request for each message. */
export const byWebhook: Exit = async (_url, reader, channel, onBody) => {
  const server = createServer((incoming, response) => {
    buffer(incoming)
      .then(onBody)
      .then(
        () => response.writeHead(204).end(),
        () => response.destroy(),
      );
  });
  const port = await portChooser()();
  await once(server.listen(port, loopback), 'listening');
  await reader.webhooks.set(channel, { url: `http://${loopback}:${port}` });
  return async () => {
    while ((await reader.subscriptions.status(channel, reader.member)).backlog.messages > 0) await sleep(20);
    server.close().closeAllConnections();
  };
};
