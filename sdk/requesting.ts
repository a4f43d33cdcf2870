import type { Connection } from './connection.js';
import type { Opened } from './message.js';
import type { Opener } from './opener.js';
import type { SendOptions } from './outgoing.js';
import type { Description, Sent, Tracking } from './protocol/api/messages.js';
import { type Answer, Call, defaultTimeoutMs, providerError } from './protocol/call.js';
import { Caller, type Fate } from './protocol/caller.js';
import { QuaysideError } from './protocol/errors.js';
import { ignore } from './protocol/waiting.js';
import { Reception, type ReceptionOptions } from './reception.js';
import type { Sending } from './sending.js';

export type Reply = Description & Opened;

export interface RequestOptions
  extends Omit<SendOptions, 'idempotencyKey'>, Pick<ReceptionOptions, 'signatures'> {
  /** 30,000 unless given, and at most 600,000. */
  timeoutMs?: number;
  /** Hears of interim replies, in order. Without it, they go to the mailbox. */
  onProgress?: (reply: Reply) => unknown;
}

export interface AskOptions extends SendOptions {
  /** The channel for the replies, in place of the mailbox. Requester and provider both need the right to write there. */
  replyTo?: string;
}

export interface Gathered {
  replies: Reply[];
  /** Of those that threw or will never get the request; `details.recipient` says whose each is. */
  errors: QuaysideError[];
  /** The readers that had said nothing by the deadline. */
  silent: string[];
}

/** All of a connection's requests. */
export class Requesting {
  private readonly caller: Caller;

  constructor(
    private readonly connection: Connection,
    private readonly sending: Sending,
    private readonly opener: Opener,
    mailbox: string,
  ) {
    this.caller = new Caller(
      mailbox,
      async (collection) => (await connection.call('collect', collection)).batches ?? [],
    );
  }

  async ask(
    channel: string,
    body: unknown,
    { replyTo, ...options }: AskOptions,
  ): Promise<Sent & { correlationId: string }> {
    const sent = await this.sending.send(channel, body, { ...options, request: { replyTo } });
    return { ...sent, correlationId: options.correlationId ?? sent.id };
  }

  async request(channel: string, body: unknown, options: RequestOptions): Promise<Reply> {
    const reply = await this.call('first', channel, body, options, (call, open) => open(call.firstReply()));
    if (reply.reply?.isError) throw providerError(reply);
    return reply;
  }

  gather(
    channel: string,
    body: unknown,
    options: RequestOptions,
    track: (id: string) => Promise<Tracking>,
  ): Promise<Gathered> {
    return this.call('all', channel, body, options, async (call, open) => {
      const { errors, silent } = await call.shortfall(track);
      const replies: Reply[] = [];
      for (const answer of call.replies) {
        try {
          const reply = await open(answer);
          if (reply.reply?.isError) errors.push(providerError(reply));
          else replies.push(reply);
        } catch (error) {
          if (!(error instanceof QuaysideError)) throw error;
          errors.push(QuaysideError.from({ ...error.toProblem(), recipient: answer.sender }));
        }
      }
      return { replies, errors, silent };
    });
  }

  drain(): Promise<void> {
    return this.caller.drain();
  }

  /** If this throws, the replies that had come go to the mailbox. */
  private async call<Result>(
    awaits: 'first' | 'all',
    channel: string,
    body: unknown,
    options: RequestOptions,
    conclude: (call: Call, open: (answer: Answer) => Promise<Reply>) => Promise<Result>,
  ): Promise<Result> {
    const { timeoutMs = defaultTimeoutMs, signatures, onProgress, signal } = options;
    const reception = new Reception(this.opener, { signatures, onError: ignore });
    const open = (answer: Answer): Promise<Reply> => reception.present(answer, this.connection.ended);
    let progress: Promise<unknown> | undefined;
    const onInterim = (answer: Answer): void => {
      progress = Promise.resolve(progress).then(async () => onProgress?.(await open(answer)));
      progress.catch(abandon);
    };
    const call = new Call(awaits, timeoutMs, onProgress && onInterim);
    const abandon = (error: unknown): void => call.end(error as Error);
    const abort = (): void => abandon(signal?.reason);
    const address = this.caller.open(call);
    let fate: Fate = 'declined';
    try {
      signal?.addEventListener('abort', abort);
      call.follow(this.send(channel, body, options, address, awaits, timeoutMs));
      await call.ended;
      if (progress) await progress;
      const result = await conclude(call, open);
      fate = 'taken';
      return result;
    } finally {
      signal?.removeEventListener('abort', abort);
      // A failure that the gateway has reported is taken by being thrown.
      this.caller.close(address, call.replies.length === 0 ? 'taken' : fate);
    }
  }

  private async send(
    channel: string,
    body: unknown,
    options: SendOptions,
    { caller, call }: ReturnType<Caller['open']>,
    awaits: 'first' | 'all',
    timeoutMs: number,
  ): Promise<Sent> {
    const { clock } = this.connection;
    const endsAt = performance.now() + timeoutMs;
    if (!clock.isSet) await clock.set();
    const deadline = Math.floor(clock.now() + endsAt - performance.now());
    const request = { address: { caller, call, deadline }, waits: awaits === 'all' || undefined };
    return this.sending.send(channel, body, { ...options, request });
  }
}
