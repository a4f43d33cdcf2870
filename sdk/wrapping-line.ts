import { randomUUID } from 'node:crypto';
import type { Sender } from './batch-builder.js';
import type { ChannelKeys } from './protocol/api/keys.js';
import type { Sent } from './protocol/api/messages.js';
import { isRetryable } from './protocol/errors.js';
import { MiB } from './protocol/limits.js';
import { backOffMs, pause, unlessAborted } from './protocol/waiting.js';
import { jsonOf, path } from './rest.js';
import type { Identity, Wrapped, Wrapping } from './wrapping.js';

/** For this long, what the gateway said of keys is used without asking again. */
export const keysFreshMs = 5000;

const largestGroup = { messages: 256, bytes: MiB };
const refreshMs = 2000;

interface Waiting extends Sender {
  wrapping: Wrapping;
}

/**
 * The signed or encrypted sends to one channel. They go in groups, and a group only once the one before has its
 * answers. So when readers or keys have changed, what the gateway refuses is wrapped anew and nothing overtakes it.
 */
export class WrappingLine {
  private waiting: Waiting[] = [];
  private isRunning = false;
  private refusedInARow = 0;
  private known: { keys: ChannelKeys; askedAt: number; keyringVersion: number } | undefined;

  constructor(
    private readonly identity: Identity,
    private readonly channel: string,
    private readonly submit: (wrapped: Wrapped) => Promise<Sent>,
    private readonly ended: AbortSignal,
    /** Settles once the sends that were made before the line existed are on their way. */
    private readonly earlier: Promise<unknown> | undefined,
  ) {}

  send(wrapping: Wrapping): Promise<Sent> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ wrapping, resolve, reject });
      if (!this.isRunning) void this.run();
    });
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    await this.earlier;
    while (this.waiting.length > 0) {
      try {
        await this.sendGroup(await unlessAborted(this.keys(), this.ended));
      } catch (error) {
        for (const send of this.waiting.splice(0)) send.reject(error as Error);
      }
    }
    this.isRunning = false;
  }

  /** Throws if the gateway gave no answer, since those behind the group must then fail too. */
  private async sendGroup(keys: ChannelKeys): Promise<void> {
    const group = this.takeGroup();
    const name = randomUUID();
    const again = new Set<Waiting>();
    const wrapped = await Promise.all(
      group.map((send) => send.wrapping.wrap(keys, name).catch((error: unknown) => this.fail(send, error))),
    );
    let outage: Error | undefined;
    const answers = group.map(async (send, place) => {
      try {
        if (wrapped[place]) send.resolve(await this.submit(wrapped[place]));
      } catch (error) {
        if (isRetryable(error)) outage = error;
        if (send.wrapping.mayOvercome(error)) again.add(send);
        else send.reject(error as Error);
      }
    });
    await Promise.all(answers);
    if (again.size > 0) {
      this.known = undefined;
      this.waiting = [...group.filter((send) => again.has(send)), ...this.waiting];
    }
    if (outage) throw outage;
    // The gateway that is asked may hear of a change later than the one that refuses.
    this.refusedInARow = again.size > 0 ? this.refusedInARow + 1 : 0;
    if (this.refusedInARow > 1) await pause(backOffMs(this.refusedInARow, 5, 500), this.ended);
  }

  /** A key that was missing may be there by the next send. */
  private fail(send: Waiting, error: unknown): undefined {
    this.known = undefined;
    send.reject(error as Error);
    return undefined;
  }

  /** Those that would be refused together. One with attachments goes alone, so that none waits for a later one's upload. */
  private takeGroup(): Waiting[] {
    const first = this.waiting[0]?.wrapping.options;
    let bytes = 0;
    const end = this.waiting.findIndex(({ wrapping: { plain, options } }, place) => {
      bytes += plain.body.length;
      const isFull = place === largestGroup.messages || bytes > largestGroup.bytes;
      const isApart = Boolean(first?.attachments?.length) || Boolean(options.attachments?.length);
      return place > 0 && (isFull || isApart || options.encrypt !== first?.encrypt);
    });
    return this.waiting.splice(0, end < 0 ? this.waiting.length : end);
  }

  /** What is known will do while the gateway cannot answer, since it checks each message anyway. */
  private async keys(): Promise<ChannelKeys> {
    const { session, keyring } = this.identity;
    const known = this.known?.keyringVersion === keyring.version ? this.known : undefined;
    if (known && performance.now() - known.askedAt < keysFreshMs) return known.keys;
    const keyringVersion = keyring.version;
    const call = { method: 'GET', path: path`/v1/channels/${this.channel}/keys` } as const;
    const keys = await (known
      ? jsonOf<ChannelKeys>(session.fetch({ ...call, signal: AbortSignal.timeout(refreshMs) }, 0)).catch(
          () => known.keys,
        )
      : jsonOf<ChannelKeys>(session.fetch(call)));
    this.known = { keys, askedAt: performance.now(), keyringVersion };
    return keys;
  }
}
