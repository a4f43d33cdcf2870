import { inspect } from 'node:util';
import type { Delivery } from './delivery.js';
import type { Message } from './message.js';
import type { QuaysideError } from './protocol/errors.js';
import type { Source } from './source.js';
import { traceHandling } from './tracing.js';

/** Returning acknowledges the message. Throwing has it tried again, after a pause and before any behind it. */
export type Handler = (message: Message) => unknown;

export interface Receiver {
  /** Takes no more messages, and resolves once those being handled are settled. Do not await it in a handler. */
  close(): Promise<void>;
  /** Resolves once the receiver has stopped: with the error if it had to, as when the right to read was revoked. */
  readonly closed: Promise<QuaysideError | undefined>;
}

/** Runs a handler on a source's messages, several at a time if asked, but never two with the same ordering key. */
export function runHandler(
  source: Source,
  handler: Handler,
  concurrency: number,
  onError: (error: unknown) => void,
): void {
  const behind = new Map<string, Delivery[]>();

  const fail = (delivery: Delivery, error: unknown): void => {
    // An error may quote the body, as that of `json()` does, and the reason goes to the gateway.
    delivery.retry(delivery.encrypted ? 'The handler threw an error' : describeThrown(error));
    onError(error);
  };

  /** Not async, so that a handler that is not either costs no promise. */
  const attempt = (delivery: Delivery): Promise<unknown> | undefined => {
    try {
      if (delivery.traceparent !== undefined)
        return traceHandling(delivery, () => handler(delivery)).catch((error: unknown) =>
          fail(delivery, error),
        );
      const result = handler(delivery) as Partial<PromiseLike<unknown>> | null | undefined;
      if (typeof result?.then === 'function')
        return Promise.resolve(result).catch((error: unknown) => fail(delivery, error));
    } catch (error) {
      fail(delivery, error);
    }
    return undefined;
  };

  /** The next message that may start. One whose key is busy goes into line behind the message that has the key. */
  const next = (finished?: Delivery): Delivery | undefined => {
    if (concurrency === 1) return source.take();
    const finishedKey = finished?.orderingKey ?? null;
    const follower = finishedKey === null ? undefined : behind.get(finishedKey)?.shift();
    if (follower) return follower;
    if (finishedKey !== null) behind.delete(finishedKey);
    for (let delivery = source.take(); delivery; delivery = source.take()) {
      if (delivery.orderingKey === null) return delivery;
      const line = behind.get(delivery.orderingKey);
      if (line) line.push(delivery);
      else behind.set(delivery.orderingKey, []);
      if (!line) return delivery;
    }
    return undefined;
  };

  const work = async (): Promise<void> => {
    while (!source.isClosing) {
      for (let delivery = next(); delivery; delivery = next(delivery)) {
        for (
          let again = source.isInTurn && (!delivery.isInDoubt || (await delivery.isStillDue()));
          again;
          again = !delivery.conclude() && (await source.awaitRetry(delivery))
        ) {
          const running = delivery.isOpen || (await delivery.open()) ? attempt(delivery) : undefined;
          if (running) await running;
        }
        source.finish(delivery);
      }
      await source.awaitMessages();
    }
  };

  for (let worker = 0; worker < concurrency; worker++) void work();
}

/** A handler may throw anything, even what cannot be made a string. */
export function describeThrown(thrown: unknown): string {
  const text = thrown instanceof Error ? (thrown.message as unknown) || thrown.name : thrown;
  return typeof text === 'string' ? text : inspect(text);
}

/** A message is acknowledged when the loop asks for the next. Leaving the loop leaves the last one unacknowledged. */
export async function* iterate(source: Source): AsyncGenerator<Message, void> {
  while (!source.isClosing) {
    const delivery = source.take();
    if (!delivery) {
      await source.awaitMessages();
      continue;
    }
    try {
      if (delivery.isInDoubt && !(await delivery.isStillDue())) continue;
      do {
        if (delivery.isOpen || (await delivery.open())) yield delivery;
      } while (!delivery.conclude() && (await source.awaitRetry(delivery)));
    } finally {
      source.finish(delivery);
    }
  }
}
