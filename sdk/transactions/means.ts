import type { Connection } from '../connection.js';
import { isRetryable } from '../protocol/errors.js';
import { backOffMs, pause } from '../protocol/waiting.js';
import type { Sending, SendingSettings } from '../sending.js';
import type { Identity } from '../wrapping.js';

/** What a transaction needs of its connection. */
export interface Means {
  identity: Identity;
  connection: Connection;
  sending: Sending;
  settings: SendingSettings;
}

/** Makes a call that is safe to repeat, through an outage or a rate limit, for as long as the connection's `timeoutMs`. */
export async function insist<Result>(
  { identity, connection: { ended }, settings }: Means,
  path: string,
  json: object,
): Promise<Result> {
  const deadline = performance.now() + settings.timeoutMs;
  for (let failures = 1; ; failures++) {
    try {
      return await identity.session.call<Result>('POST', path, { json, signal: ended });
    } catch (error) {
      if (!isRetryable(error) || error.code === 'storage_quota' || performance.now() > deadline) throw error;
      await pause(backOffMs(failures, 50, 1000), ended);
    }
  }
}
