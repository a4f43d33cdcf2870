import type { Description, Recipient } from './api/messages.js';
import { hasCode, invalid, QuaysideError } from './errors.js';
import { type Failure, failureOf } from './exchange.js';
import { limits } from './limits.js';
import { noticeSender } from './notices.js';
import { toText } from './text.js';
import { ignore } from './waiting.js';

export type Answer = Description & { body: Buffer };

export const defaultTimeoutMs = 30_000;
/** Shares are fractions, and may not add up exactly. */
const whole = 1 - 1e-9;

/** One synchronous request, from its send until the first reply has come, or all of them. */
export class Call {
  /** Those of members, errors among them. */
  readonly replies: Answer[] = [];
  /** Resolves once no more is awaited. Rejects if the request could not be sent, or the caller gives up. */
  readonly ended: Promise<void>;
  /** The request's, once it has been sent. */
  id: string | undefined;
  hasTimedOut = false;
  private readonly failures: Failure[] = [];
  private readonly timer: NodeJS.Timeout;
  private share = 0;
  private isOpen = true;
  private settle: (error?: Error) => void = ignore;

  constructor(
    private readonly awaits: 'first' | 'all',
    private readonly timeoutMs: number,
    private readonly onInterim?: (answer: Answer) => void,
  ) {
    if (!(timeoutMs >= 1 && timeoutMs <= limits.timeoutMs))
      throw invalid('timeoutMs', `must be a number from 1 to ${limits.timeoutMs}`);
    this.ended = new Promise(
      (resolve, reject) => (this.settle = (error) => (error ? reject(error) : resolve())),
    );
    this.timer = setTimeout(() => {
      this.hasTimedOut = true;
      this.end();
    }, timeoutMs);
  }

  /** Ends the call if its request's send fails. */
  follow(sending: Promise<{ id: string }>): void {
    sending.then(
      ({ id }) => (this.id = id),
      (error: unknown) => {
        const code = hasCode(error, 'rejected') ? failureOf(error.toProblem()).code : undefined;
        const { message, details } = error as QuaysideError;
        this.end(code === 'no_provider' ? new QuaysideError(code, message, details) : (error as Error));
      },
    );
  }

  /** Returns false if the answer is of no use here. */
  accept(answer: Answer, share = 1): boolean {
    if (!this.isOpen) return false;
    this.id ??= answer.reply?.to;
    if (answer.reply?.isInterim) {
      this.onInterim?.(answer);
      return this.onInterim !== undefined;
    }
    if (answer.sender === noticeSender) {
      const failure = JSON.parse(answer.body.toString()) as Failure;
      if (this.replies.some(({ sender }) => sender === failure.recipient)) return true;
      this.failures.push(failure);
    } else {
      this.replies.push(answer);
    }
    this.share += share;
    if (this.share >= whole || (this.awaits === 'first' && this.replies.length > 0)) this.end();
    return true;
  }

  end(error?: Error): void {
    this.isOpen = false;
    clearTimeout(this.timer);
    this.settle(error);
  }

  /** For a call that has ended: its reply. Throws the cause if there is none. */
  firstReply(): Answer {
    const [reply] = this.replies;
    if (reply) return reply;
    const failure = this.hasTimedOut ? undefined : (this.trueFailures[0] ?? this.failures[0]);
    throw failure ? this.errorOf(failure) : this.timeout();
  }

  /** For a call that has ended: why readers will not reply, and who has said nothing. Throws if nobody was asked. */
  async shortfall(
    track: (id: string) => Promise<{ status: string; recipients: Recipient[] }>,
  ): Promise<{ errors: QuaysideError[]; silent: string[] }> {
    const failures = this.trueFailures.filter(({ code }) => code !== 'timeout');
    const errors = failures.map((failure) => this.errorOf(failure));
    if (this.replies.length === 0 && !this.hasTimedOut && this.failures.every(({ recipient }) => !recipient))
      this.firstReply();
    if (!this.hasTimedOut && failures.length === this.trueFailures.length) return { errors, silent: [] };
    const tracking = this.id === undefined ? undefined : await track(this.id);
    if (tracking?.status !== 'published') throw this.timeout();
    const heard = new Set([
      ...this.replies.map(({ sender }) => sender),
      ...failures.map(({ recipient }) => recipient),
    ]);
    const silent = tracking.recipients.filter(
      ({ member, status }) => status !== 'filtered' && !heard.has(member),
    );
    return { errors, silent: silent.map(({ member }) => member) };
  }

  /** Leaves out the ways on which there was nobody to ask. */
  private get trueFailures(): Failure[] {
    return this.failures.filter(({ code }) => code !== 'no_provider');
  }

  private errorOf(failure: Failure): QuaysideError {
    return QuaysideError.from({ ...failure, id: this.id });
  }

  private timeout(): QuaysideError {
    const detail = `No reply came in ${this.timeoutMs} ms. Unless a provider has the request already, none will get it`;
    return new QuaysideError('timeout', detail, { id: this.id });
  }
}

/** The error that an error reply stands for. Its text is the body, or the `message` of a JSON body. */
export function providerError(reply: Answer): QuaysideError {
  const text = reply.body.toString();
  const detail = toText(messageIn(text) ?? text, limits.reasonLength) || 'The provider gave no reason';
  return new QuaysideError(
    'provider_error',
    detail,
    { id: reply.reply?.to, recipient: reply.sender },
    { cause: reply },
  );
}

function messageIn(json: string): string | undefined {
  try {
    const { message } = JSON.parse(json) as { message?: unknown };
    return typeof message === 'string' ? message : undefined;
  } catch {
    return undefined;
  }
}
