import type { Problem } from './errors.js';
import type { Range } from './ranges.js';

export const socketPath = '/v1/socket';

/** What became of a run of `count` consecutive messages. */
export type Outcome = { count: number } & (
  | { status: 'published'; sequence: number; recipients: number }
  | { status: 'held' | 'scheduled' | 'queued' | 'relayed' }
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

/** A caller's call for the replies that have come for it, with what has become of those it was given, by id. */
export interface Collection {
  caller: string;
  /** These reached the application. */
  taken: string[];
  /** These did not, and so go to the mailbox. */
  declined: string[];
  /** These are undecided, and need not be given again. */
  holding: string[];
  /** Whether to wait, for a second at most, if there are none. */
  waits: boolean;
}

/** The calls of the SDK's socket. `send` carries one batch, and the answers to `pull` and `collect` any number. */
export interface SocketOperations {
  send: { input: Numbering & { channel: string }; output: SendAnswer };
  collect: { input: Collection; output: object };
  /** The gateway's time, in milliseconds since 1970. */
  time: { input: object; output: number };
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
