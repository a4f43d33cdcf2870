import { setMaxListeners } from 'node:events';
import { callOn, type Connection } from './connection.js';
import { Delivery, type Turn } from './delivery.js';
import { unpackHandout } from './protocol/envelope.js';
import { isRetryable, type QuaysideError } from './protocol/errors.js';
import { MiB } from './protocol/limits.js';
import type { Link } from './protocol/link.js';
import { backOffMs, Bell, ignore, pause, unlessAborted } from './protocol/waiting.js';
import type { Reception } from './reception.js';
import { Verdicts } from './verdicts.js';

const most = { messages: 4096, bytes: 4 * MiB };
const paceMs = 500;

let lastReceiver = 0;

/** Pulls one subscription's messages into a bounded buffer, turn after turn, for as long as it is open. */
export class Source {
  /** Resolves once the source has closed; with the error, if it did not do so on request. */
  readonly closed: Promise<QuaysideError | undefined>;
  private readonly closing = new AbortController();
  private readonly filled = new Bell();
  private readonly room = new Bell();
  private buffer: Iterator<Delivery, undefined>[] = [];
  /** Messages that have been taken and not finished. */
  private inHand = 0;
  /** Those, and the buffered ones. */
  private open = { messages: 0, bytes: 0 };
  private readonly pace = { since: 0, current: 0, previous: 0 };
  private turn: Turn | undefined;
  private endTurn: () => void = ignore;
  /** Whether the present turn goes on. If not, a message that was taken must be finished without a new attempt. */
  isInTurn = false;

  constructor(
    private readonly connection: Connection,
    private readonly reception: Reception,
    private readonly channel: string,
    private readonly concurrency: number,
  ) {
    this.closed = this.run();
  }

  get isClosing(): boolean {
    return this.closing.signal.aborted;
  }

  /** The next message. Whoever takes it must `finish` it. */
  take(): Delivery | undefined {
    for (let pulled = this.buffer[0]; pulled; pulled = this.buffer[0]) {
      const delivery = pulled.next().value;
      if (delivery) {
        this.inHand++;
        return delivery;
      }
      this.buffer.shift();
    }
    return undefined;
  }

  async awaitMessages(): Promise<void> {
    if (!this.isClosing) await this.filled.next();
  }

  /** If the gateway cannot be told of the failure, the turn must end, or later messages would overtake this one. */
  awaitRetry(delivery: Delivery): Promise<boolean> {
    return delivery.awaitRetry().catch(() => {
      this.endTurn();
      return false;
    });
  }

  finish({ size }: Delivery): void {
    this.inHand--;
    this.open.messages--;
    this.open.bytes -= size;
    this.pace.current++;
    this.room.ring();
  }

  close(): Promise<unknown> {
    this.closing.abort();
    this.endTurn();
    this.filled.ring();
    return this.closed;
  }

  /** Closes, and waits only until what has been acknowledged is stored. */
  async abandon(): Promise<void> {
    void this.close();
    await this.turn?.verdicts.flush().catch(ignore);
  }

  private async run(): Promise<QuaysideError | undefined> {
    try {
      for (let failures = 1; !this.isClosing; failures++) {
        if (await this.takeTurn(await this.connection.ready(this.closing.signal))) failures = 1;
        await pause(backOffMs(failures, 20, 1000), this.closing.signal);
      }
      return undefined;
    } catch (error) {
      return this.isClosing ? undefined : (error as QuaysideError);
    } finally {
      void this.close();
    }
  }

  /** The next turn starts only once this one's handlers have returned and their verdicts are stored, to keep order. */
  private async takeTurn(link: Link): Promise<boolean> {
    const receiver = ++lastReceiver;
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    this.isInTurn = true;
    this.endTurn = () => {
      this.isInTurn = false;
      this.buffer = [];
      over.abort();
      this.room.ring();
    };
    const stopWatching = link.onEnd(this.endTurn);
    if (this.isClosing) this.endTurn();
    try {
      await this.pull(link, receiver, over.signal);
    } catch (error) {
      if (!isRetryable(error) && !over.signal.aborted) throw error;
    } finally {
      this.endTurn();
      stopWatching();
      const { ended } = this.connection;
      while (this.inHand > 0 && !ended.aborted) await this.room.next(Infinity, ended);
      this.open = { messages: 0, bytes: 0 };
      await this.turn?.verdicts.flush().catch(ignore);
      await callOn(link, 'leave', { receiver }).catch(ignore);
    }
    const gotMessages = this.turn !== undefined;
    this.turn = undefined;
    return gotMessages;
  }

  private async pull(link: Link, receiver: number, over: AbortSignal): Promise<void> {
    for (let after = 0; !over.aborted;) {
      const credit = this.credit();
      if (this.open.messages > credit / 2 || this.open.bytes > most.bytes / 2) {
        await this.room.next();
        continue;
      }
      const input = {
        channel: this.channel,
        receiver,
        after,
        maxMessages: credit - this.open.messages,
        maxBytes: most.bytes / 2,
      };
      const { value: handout, batches = [] } = await unlessAborted(callOn(link, 'pull', input), over);
      if (batches.length === 0 || !this.isInTurn) continue;
      const { channel, reader, incarnation } = handout;
      const turn = (this.turn ??= {
        verdicts: new Verdicts(this.connection, { channel, reader, incarnation }),
        reception: this.reception,
        clock: this.connection.clock,
        since: performance.now(),
        over,
        end: this.endTurn,
      });
      this.buffer.push(
        unpackHandout(handout, batches, (envelope, body) => new Delivery(envelope, body, turn)),
      );
      for (const batch of batches) {
        this.open.messages += batch.sizes.length;
        this.open.bytes += batch.bodies.length;
        after = batch.sequence + batch.sizes.length - 1;
      }
      this.filled.ring();
    }
  }

  /** About a second's work. A slow receiver thus leaves messages with the gateway, where they can still be withdrawn. */
  private credit(): number {
    const { pace } = this;
    const elapsed = performance.now() - pace.since;
    if (elapsed > paceMs) {
      pace.previous = elapsed > 2 * paceMs ? 0 : pace.current;
      pace.current = 0;
      pace.since = performance.now();
    }
    return Math.min(most.messages, 8 * this.concurrency + 2 * (pace.previous + pace.current));
  }
}
