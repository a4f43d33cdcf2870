import { MiB } from '../../../../sdk/protocol/limits.js';

export const sequenceLimits = {
  /** Those that are not terminated. */
  perMember: 1000,
  /** How far a message may be ahead of the first that is missing or has not passed intake. */
  window: 1024,
  /** For all of a member's messages that wait, and again for its replies that are not acknowledged. */
  bytesPerMember: 64 * MiB,
  /** Without an Offer nobody acknowledges replies, so of those that have been fetched only the latest are kept. */
  unofferedReplies: 64,
  idle: '7 days',
  /** A CreateSequence whose answer is lost leaves a sequence that never gets a message. */
  idleUnused: '1 hour',
  /** So that a TerminateSequence which is repeated gets the same answer. */
  afterTermination: '1 hour',
} as const;
