import type { Connection } from './connection.js';
import type { Delivery } from './delivery.js';
import type { Message } from './message.js';
import type { Outgoing, SendOptions } from './outgoing.js';
import type { Description, Sent } from './protocol/api/messages.js';
import { hasCode, isRetryable, messageOf } from './protocol/errors.js';
import { limits } from './protocol/limits.js';
import { noticeSender } from './protocol/notices.js';
import { mailboxName, toText } from './protocol/text.js';
import { pause, unlessAborted } from './protocol/waiting.js';
import { describeThrown, type Handler, type Receiver } from './receiver.js';
import type { ReceiveOptions, Receiving } from './receiving.js';
import type { Sending } from './sending.js';

/** All that a reply needs of the message that it answers. It can be stored as JSON, to reply another day. */
export type Answerable = Pick<Description, 'id' | 'sender' | 'correlationId' | 'request'> & {
  encrypted?: boolean;
};

export interface ReplyOptions extends Omit<SendOptions, 'correlationId'> {
  /** The body says what went wrong: as text, or as the `message` of a JSON object. */
  error?: boolean;
  /** More is to come, as after a report of progress. */
  interim?: boolean;
}

export interface ServeOptions extends ReceiveOptions {
  /** How many requests are handled at once; 256 unless given. They start in order, and end in any. */
  concurrency?: number;
  /** Handles what is not a request. Without it, the handler gets one-way messages, and notices and replies become dead letters. */
  onMessage?: Handler;
}

/** Answers requests. */
export class Serving {
  /** Those that a handler has replied to by itself. */
  private readonly answered = new WeakSet<Answerable>();

  constructor(
    private readonly connection: Connection,
    private readonly sending: Sending,
    private readonly receiving: Receiving,
  ) {}

  async serve(channel: string, handler: Handler, options: ServeOptions): Promise<Receiver> {
    const { concurrency = 256, onMessage, onError, signal } = options;
    const handle = (message: Message): unknown => {
      if (message.request) return this.answer(message as Delivery, handler, onError);
      if (onMessage) return onMessage(message);
      if (!message.reply && message.sender !== noticeSender) return handler(message);
      return message.reject('It is not a request, and the receiver has no onMessage');
    };
    await unlessAborted(this.connection.clock.set(), signal);
    return this.receiving.receive(channel, handle, { ...options, concurrency });
  }

  async reply(message: Answerable, body: unknown, options: ReplyOptions): Promise<Sent> {
    const sent = await this.send(message, body, options);
    if (!options.interim) this.answered.add(message);
    return sent;
  }

  /** Whatever happens, the requester hears of it, and the handler does not run again. */
  private async answer(request: Delivery, handler: Handler, onError: ServeOptions['onError']): Promise<void> {
    try {
      const result = await handler(request);
      if (!request.isPutOff && !this.answered.has(request)) await this.insist(request, result ?? null, {});
    } catch (error) {
      this.connection.ended.throwIfAborted();
      queueMicrotask(() => onError?.(error));
      if (!request.isPutOff) await this.answerWithError(request, error);
    }
  }

  private async answerWithError(request: Delivery, error: unknown): Promise<void> {
    const { code } = Object(error) as { code?: unknown };
    const message = toText(describeThrown(error), limits.reasonLength);
    try {
      await this.insist(
        request,
        { message, code: typeof code === 'string' ? code : undefined },
        { error: true },
      );
    } catch (refusal) {
      this.connection.ended.throwIfAborted();
      await request.reject(`No reply could be sent: ${messageOf(refusal)}`);
    }
  }

  private async insist(request: Delivery, body: unknown, options: ReplyOptions): Promise<void> {
    for (;;) {
      try {
        await this.send(request, body, options);
        return;
      } catch (error) {
        // The request was answered before it came again.
        if (hasCode(error, 'idempotency_conflict')) return;
        if (!isRetryable(error) || this.connection.ended.aborted) throw error;
        await pause(100, this.connection.ended);
      }
    }
  }

  private send(message: Answerable, body: unknown, options: ReplyOptions): Promise<Sent> {
    const { channel, outgoing } = addressReply(message, options);
    return this.sending.send(channel, body, outgoing);
  }
}

/** Where a reply goes, and the options that make it one. */
export function addressReply(
  message: Answerable,
  options: ReplyOptions,
): { channel: string; outgoing: Outgoing } {
  const { id, sender, correlationId, request, encrypted } = message;
  const to = request?.id ?? id;
  return {
    channel: (options.error ? undefined : request?.replyTo) ?? mailboxName(sender),
    outgoing: {
      ...options,
      encrypt: options.encrypt ?? (encrypted || undefined),
      correlationId: correlationId ?? to,
      reply: {
        to,
        copy: to === id ? undefined : id,
        isError: options.error || undefined,
        isInterim: options.interim || undefined,
      },
    },
  };
}
