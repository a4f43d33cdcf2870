import { setMaxListeners } from 'node:events';
import { Clock } from './clock.js';
import type { Batch, Contents } from './protocol/batch.js';
import { isRetryable, QuaysideError } from './protocol/errors.js';
import { Link, type Payload } from './protocol/link.js';
import { type SocketOperations, socketPath } from './protocol/operations.js';
import { backOffMs, Bell, ignore, pause, within } from './protocol/waiting.js';
import type { Session } from './session.js';

const hedgeMs = 400;

/** A typed call on one link. It fails as `unavailable` if that link ends. */
export function callOn<Name extends keyof SocketOperations>(
  link: Link,
  operation: Name,
  value: SocketOperations[Name]['input'],
  batches?: Contents[],
): Promise<Payload<SocketOperations[Name]['output'], Batch>> {
  return link.call(operation, { value, batches }) as Promise<
    Payload<SocketOperations[Name]['output'], Batch>
  >;
}

/** A socket to one of the gateways, opened again whenever it breaks. */
export class Connection {
  readonly clock = new Clock(async () => (await this.call('time', {})).value);
  private readonly ending = new AbortController();
  private readonly reopened = new Bell();
  /** Why the last link ended, or the last attempt to open one failed. */
  fault: QuaysideError | undefined;

  private constructor(
    private readonly session: Session,
    private link: Link,
  ) {
    setMaxListeners(0, this.ended);
    void this.keepOpen();
  }

  static async open(session: Session): Promise<Connection> {
    return new Connection(session, await dial(session));
  }

  /** Aborts, with the reason, once the connection is closed or the member can no longer log in. */
  get ended(): AbortSignal {
    return this.ending.signal;
  }

  get openLink(): Link | undefined {
    return this.link.isOpen ? this.link : undefined;
  }

  /** Waits for a link. Throws once the connection has ended, or the signal aborts. */
  async ready(signal?: AbortSignal): Promise<Link> {
    for (;;) {
      this.ended.throwIfAborted();
      if (this.link.isOpen) return this.link;
      signal?.throwIfAborted();
      await this.reopened.next(Infinity, signal);
    }
  }

  /** For a call that does no harm if it is made twice: repeats it until it has an answer, or the signal aborts. */
  async call<Name extends keyof SocketOperations>(
    operation: Name,
    value: SocketOperations[Name]['input'],
    signal?: AbortSignal,
  ): Promise<Payload<SocketOperations[Name]['output'], Batch>> {
    for (let failures = 1; ; failures++) {
      try {
        return await callOn(await this.ready(signal), operation, value);
      } catch (error) {
        if (!isRetryable(error) || signal?.aborted) throw error;
        await pause(backOffMs(failures, 50, 1000), this.ended);
      }
    }
  }

  close(reason = new QuaysideError('closed', 'The connection has been closed')): Promise<unknown> {
    this.ending.abort(reason);
    this.reopened.ring();
    this.link.close('the client is closing');
    return this.link.ended;
  }

  private async keepOpen(): Promise<void> {
    for (let failures = 0; ;) {
      if (failures === 0) this.fault = await this.link.ended;
      await pause(backOffMs(failures + 1, 50, 1000), this.ended);
      if (this.ended.aborted) return;
      try {
        this.link = await dial(this.session);
        failures = 0;
        this.adopt();
      } catch (error) {
        failures++;
        if (isRetryable(error)) this.fault = error;
        else if (error instanceof QuaysideError && error.code !== 'internal') void this.close(error);
      }
    }
  }

  private adopt(): void {
    if (this.ended.aborted) void this.close();
    this.reopened.ring();
  }
}

/** A frozen gateway accepts a connection and says nothing, so while one attempt hangs, another is started beside it. */
function dial(session: Session): Promise<Link> {
  const { rest } = session;
  return session.withToken(async (token) => {
    const attempts: Promise<Link>[] = [];
    let link: Link | undefined;
    try {
      while (!link) {
        if (attempts.length > 0) rest.moveOn();
        attempts.push(rest.atAnyAddress(socketPath, (url) => Link.open(url, token, rest.tls)));
        link = await within(hedgeMs, Promise.race(attempts), ignore);
      }
      return link;
    } finally {
      for (const attempt of attempts)
        attempt.then((spare) => (spare === link ? undefined : spare.close('it is not needed')), ignore);
    }
  });
}
