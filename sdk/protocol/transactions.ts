import { MiB } from './limits.js';

/** Those of size count for a whole transaction, whichever members add to it. */
export const transactionLimits = {
  messages: 1000,
  /** Bodies and headers. */
  bytes: 16 * MiB,
  /** For each member. */
  receipts: 1000,
  /** For each member. */
  branches: 16,
  members: 32,
  timeoutSeconds: 3600,
  defaultTimeoutSeconds: 60,
  /** That one member has begun, and that are not decided yet. */
  undecided: 1000,
} as const;

/** How the id of every branch starts, which tells it from a database's other prepared transactions. */
export const branchPrefix = 'quayside:';
