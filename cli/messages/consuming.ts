import { messageOf } from '../../sdk/protocol/errors.js';
import type { Client } from '../client/client.js';
import { Failure } from '../terminal/failure.js';
import { readKeys, targetOf } from './content.js';
import { readableBody, type Shown, showMessage } from './showing.js';

/** Less would not let a backlog's first message arrive. */
const leastWaitSeconds = 1;
const longestTimerMs = 2 ** 31 - 1;

/** Yields once for each message that it has printed and then acknowledged. */
export async function* consume(
  client: Client,
  channel: string,
  options: { wait?: number; keys?: string; save?: string },
  interrupted: AbortSignal,
): AsyncGenerator<void, void> {
  const gateway = await client.gateway({ keys: await readKeys(options.keys) });
  const stop = new AbortController();
  if (interrupted.aborted) return;
  interrupted.addEventListener('abort', () => stop.abort());
  const waitMs = Math.min(longestTimerMs, Math.max(options.wait ?? Infinity, leastWaitSeconds) * 1000);
  const startWaiting = (): NodeJS.Timeout | undefined =>
    options.wait === undefined ? undefined : setTimeout(() => stop.abort(), waitMs);
  let unopened: unknown;
  const onError = (error: unknown): void => {
    unopened = error;
    stop.abort();
  };

  let waiting = startWaiting();
  try {
    for await (const message of gateway.messages(targetOf(channel), { signal: stop.signal, onError })) {
      clearTimeout(waiting);
      if (options.save === undefined) refuseToLose(message, client.output.isJson);
      await showMessage(client.output, message, options);
      await message.acknowledge();
      yield;
      waiting = startWaiting();
    }
  } finally {
    clearTimeout(waiting);
  }
  if (unopened)
    throw new Failure('failed', messageOf(unopened), [
      'It was not acknowledged. If it needs a key, give --keys; otherwise see quayside dead-letters.',
    ]);
}

/** What is acknowledged does not come again, so all of it must have been printed. */
function refuseToLose(message: Shown, isJson: boolean): void {
  const hasAttachments = message.attachments.length > 0;
  if (!hasAttachments && (isJson || readableBody(message) !== undefined)) return;
  throw new Failure(
    'usage',
    `${message.id} has ${hasAttachments ? 'attachments' : 'a body that is not text'}, which printing would lose.`,
    ['It was not acknowledged. Add --save FOLDER.'],
  );
}
