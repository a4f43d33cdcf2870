import { setMaxListeners } from 'node:events';
import type { Gateway } from '../../gateway.js';
import { messageOf, QuaysideError, unavailable } from '../../protocol/errors.js';
import { backOffMs, Bell, ignore, pause, within } from '../../protocol/waiting.js';
import { type Database, rowsOf } from '../database.js';
import { install } from '../schema/install.js';
import { Carrier } from './carrier.js';
import { Claims } from './claims.js';
import { type Relaying, runShift } from './shift.js';
import { reviewHeld, type SetAside } from './set-aside.js';

/** Each holds two claims in memory at most. */
const mostShifts = 32;
/** A relay polls, since NOTIFY would have the application's commits wait for each other, and cannot be prepared. */
const poll = { firstMs: 5, capMs: 200 };
const retry = { firstMs: 200, capMs: 5000 };
const reviewEveryMs = 1000;
const closingMs = 5000;

export interface RelayOptions {
  /** Hears of each row that is rejected or in doubt. Without it, the process emits a warning. */
  onSetAside?: (row: SetAside) => void;
  /** Hears why the relay, or one channel, cannot go on for now; it tries again. Without it, the process emits a warning. */
  onError?: (error: unknown, channel?: string) => void;
}

/**
 * Relays the database's outbox as the connection's member, until it is closed or the connection ends. Any number of
 * relays may run on one outbox, and any may be killed: each row is published once, in commit order for its channel.
 */
export async function startRelay(
  gateway: Gateway,
  database: Database,
  options: RelayOptions = {},
): Promise<Relay> {
  await install(database);
  // The gateway knows a resend only from the same sender.
  const [bound] = await rowsOf<{ sender: string }>(
    database,
    `WITH bound AS (UPDATE quayside_app.installation SET sender = coalesce(sender, $1) RETURNING sender) SELECT * FROM bound`,
    [gateway.member],
  );
  if (bound?.sender !== gateway.member)
    throw new QuaysideError(
      'conflict',
      `This outbox is relayed as ${bound?.sender ?? ''}, and so not as ${gateway.member}`,
    );
  return new Relay(gateway, database, options);
}

export class Relay {
  /** Resolves once the relay has stopped: with the error, if that was because the member could not log in again. */
  readonly closed: Promise<QuaysideError | undefined>;
  private readonly stopping = new AbortController();
  private readonly abandoning = new AbortController();
  private readonly shiftEnded = new Bell();
  private readonly shifts = new Map<string, Promise<void>>();
  /** For each channel with work: when its next turn is due, and how many have failed in a row. */
  private turns = new Map<string, { dueAt: number; failures: number }>();
  private isCrowded = false;
  private idlePolls = 0;
  private readonly relaying: Relaying;
  private readonly onError: NonNullable<RelayOptions['onError']>;

  constructor(
    gateway: Gateway,
    database: Database,
    { onSetAside = warnOfRow, onError = warnOfError }: RelayOptions,
  ) {
    const { signal } = this.stopping;
    setMaxListeners(0, this.abandoning.signal);
    // What the application's listeners throw is theirs, and must not pass for a fault of the relay.
    this.onError = (error, channel) => queueMicrotask(() => onError(error, channel));
    this.relaying = {
      carrier: new Carrier(gateway, this.abandoning.signal),
      claims: new Claims(database),
      onSetAside: (row) => queueMicrotask(() => onSetAside(row)),
      mayGoOn: () => !signal.aborted && !this.isCrowded,
    };
    let fault: QuaysideError | undefined;
    void gateway.closed.then((error) => {
      fault = error;
      if (error && !signal.aborted) this.onError(error);
      this.stopping.abort();
    });
    const review = async (): Promise<void> => {
      if (!(await reviewHeld(gateway, database, this.relaying.onSetAside, signal)))
        await pause(reviewEveryMs, signal);
    };
    const loops = [this.repeat(() => this.poll()), this.repeat(review)];
    this.closed = pause(Infinity, signal)
      .then(() => this.windDown(loops))
      .then(() => fault);
  }

  /** Takes no more rows, and waits a few seconds for the outcomes of those under way. Another relay finishes the rest. */
  async close(): Promise<void> {
    this.stopping.abort();
    await this.closed;
  }

  private async poll(): Promise<void> {
    const channels = await this.relaying.claims.channelsWithWork();
    if (this.stopping.signal.aborted) return;
    const now = performance.now();
    this.turns = new Map(channels.map((name) => [name, this.turns.get(name) ?? { dueAt: now, failures: 0 }]));
    const due = [...this.turns]
      .filter(([channel, { dueAt }]) => dueAt <= now && !this.shifts.has(channel))
      .sort(([, first], [, second]) => first.failures - second.failures || first.dueAt - second.dueAt);
    const room = mostShifts - this.shifts.size;
    this.isCrowded = due.length > room;
    for (const [channel, turn] of due.slice(0, room)) this.shifts.set(channel, this.takeTurn(channel, turn));
    await this.shiftEnded.next(backOffMs(++this.idlePolls, poll.firstMs, poll.capMs), this.stopping.signal);
  }

  private async takeTurn(channel: string, turn: { dueAt: number; failures: number }): Promise<void> {
    try {
      const hasRelayed = await runShift(this.relaying, channel);
      if (hasRelayed) this.idlePolls = 0;
      turn.failures = 0;
      turn.dueAt = performance.now() + (hasRelayed ? 0 : poll.capMs);
    } catch (error) {
      turn.dueAt = performance.now() + backOffMs(++turn.failures, retry.firstMs, retry.capMs);
      if (!this.stopping.signal.aborted) this.onError(error, channel);
    }
    this.shifts.delete(channel);
    this.shiftEnded.ring();
  }

  private async repeat(step: () => Promise<void>): Promise<void> {
    const { signal } = this.stopping;
    for (let failures = 0; !signal.aborted;) {
      try {
        await step();
        failures = 0;
      } catch (error) {
        if (!this.stopping.signal.aborted) this.onError(error);
        await pause(backOffMs(++failures, retry.firstMs, retry.capMs), signal);
      }
    }
  }

  /** A gateway or a database that does not answer is not waited for. */
  private async windDown(loops: Promise<void>[]): Promise<void> {
    await within(closingMs, Promise.all([...loops, ...this.shifts.values()]), ignore);
    this.abandoning.abort(unavailable('The relay has stopped'));
  }
}

function warnOfRow({ rowId, channel, status, reason = '' }: SetAside): void {
  process.emitWarning(`Row ${rowId} of the outbox, for ${channel}, is set aside as ${status}: ${reason}`);
}

function warnOfError(error: unknown, channel = 'the outbox'): void {
  process.emitWarning(`Relaying ${channel} is held up: ${messageOf(error)}`);
}
