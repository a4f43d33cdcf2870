import type { Problem } from './errors.js';
import type { Range } from './ranges.js';

export const socketPath = '/v1/socket';

/** What became of a run of `count` consecutive messages. */
export type Outcome = { count: number } & (
  | { status: 'published'; sequence: number; recipients: number }
  | { status: 'held' | 'scheduled' | 'queued' }
  | { status: 'rejected'; problem: Problem }
);

/** Where a batch stands among those that one producer has sent to a channel. */
export interface Numbering {
  producer: string;
  number: number;
  /** Raised each time the producer goes back to its oldest unanswered batch. */
  round: number;
}

export interface SendAnswer {
  stream: string;
  /** The ids of the messages with an idempotency key, by their place in the batch. */
  ids: Record<number, string>;
  outcomes: Outcome[];
}

/** Says whose sequence numbers are meant, since a new subscription or a restored database starts afresh. */
export interface Reading {
  channel: string;
  reader: number;
  incarnation: number;
}

/** What accompanies the batches that are handed to a receiver. */
export interface Handout extends Reading {
  /** Messages up to here were handed out before. */
  redeliveredThrough: number;
  /** Failed attempts so far, by sequence. */
  failures: Record<number, number>;
}

/** The calls of the SDK's socket. `send` carries one batch, and the answer to `pull` any number. */
export interface SocketOperations {
  send: { input: Numbering & { channel: string }; output: SendAnswer };
  /** Checks the right to read, and takes nothing. */
  check: { input: { channel: string }; output: null };
  /**
   * Waits for the messages after the last one this receiver has (0 to begin), up to the credit it grants.
   * Fails as `unavailable` if the receiver has lost its turn, and must begin again under a new number.
   */
  pull: {
    input: { channel: string; receiver: number; after: number; maxMessages: number; maxBytes: number };
    output: Handout;
  };
  /** Gives up a receiver's turn. What it has not acknowledged will come again. */
  leave: { input: { receiver: number }; output: null };
  /** Durable on return. */
  acknowledge: { input: Reading & { ranges: Range[] }; output: null };
  /** Counts a failed attempt. The answer is how long to wait before the next, or null if the message has ended. */
  fail: { input: Reading & { sequence: number; reason: string }; output: number | null };
  /** Whether the message is still to be handled, rather than set aside meanwhile. */
  resume: { input: Reading & { sequence: number }; output: boolean };
  reject: { input: Reading & { sequence: number; reason: string }; output: null };
}
