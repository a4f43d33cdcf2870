import type { Connection } from './connection.js';
import type { Message } from './message.js';
import type { Opener } from './opener.js';
import { invalid } from './protocol/errors.js';
import { ignore, unlessAborted } from './protocol/waiting.js';
import { type Handler, iterate, type Receiver, runHandler } from './receiver.js';
import { Reception, type ReceptionOptions } from './reception.js';
import type { CallOptions } from './rest.js';
import { Source } from './source.js';

export interface ReceiveOptions extends ReceptionOptions {
  /** How many messages are handled at once; 1 unless given. Order is then kept among those with one `orderingKey`. */
  concurrency?: number;
  /** Closes the receiver. */
  signal?: AbortSignal;
  /** Hears of each error that the handler throws, of each message that cannot be verified or decrypted, and of one that stops the receiver. */
  onError?: (error: unknown) => void;
}

/** All of a connection's receivers. */
export class Receiving {
  private readonly sources = new Map<Source, 'handler' | 'loop'>();

  constructor(
    private readonly connection: Connection,
    private readonly opener: Opener,
  ) {}

  async receive(
    channel: string,
    handler: Handler,
    { concurrency = 1, signal, onError, signatures }: ReceiveOptions,
  ): Promise<Receiver> {
    if (!Number.isInteger(concurrency) || concurrency < 1 || concurrency > 1000) {
      throw invalid('concurrency', 'must be a whole number from 1 to 1000');
    }
    const reception = new Reception(this.opener, { signatures, onError });
    await unlessAborted(this.connection.call('check', { channel }, signal), signal);
    const source = this.open(channel, 'handler', reception, concurrency, signal);
    runHandler(source, handler, concurrency, (error) => queueMicrotask(() => onError?.(error)));
    // A receiver that stops must not do so in silence.
    const report =
      onError ??
      ((error: Error) => process.emitWarning(`Receiving from ${channel} has stopped: ${error.message}`));
    void source.closed.then((error) => error && report(error));
    return { close: () => source.close().then(ignore), closed: source.closed };
  }

  async *messages(
    channel: string,
    { signal, ...options }: CallOptions & ReceptionOptions,
  ): AsyncGenerator<Message, void> {
    const source = this.open(channel, 'loop', new Reception(this.opener, options), 1, signal);
    try {
      yield* iterate(source);
    } finally {
      await source.close();
    }
    const error = await source.closed;
    if (error && error.code !== 'closed') throw error;
  }

  /** A loop that is at a message may never be resumed, or may be the one that closes, so it is not waited for. */
  async drain(): Promise<void> {
    await Promise.all(
      [...this.sources].map(([source, kind]) => (kind === 'handler' ? source.close() : source.abandon())),
    );
  }

  private open(
    channel: string,
    kind: 'handler' | 'loop',
    reception: Reception,
    concurrency: number,
    signal?: AbortSignal,
  ): Source {
    const source = new Source(this.connection, reception, channel, concurrency);
    const close = (): void => void source.close();
    this.sources.set(source, kind);
    signal?.addEventListener('abort', close);
    if (signal?.aborted) close();
    void source.closed.then(() => {
      this.sources.delete(source);
      signal?.removeEventListener('abort', close);
    });
    return source;
  }
}
