import type { JobResult } from '../task.js';

/** What the gateway asks of a process, which answers each order with one `Report`. */
export type Order = Preparation | { key: string; inputs: unknown[] };

export interface Preparation {
  key: string;
  module: string;
  setup: unknown;
  resource: Buffer | undefined;
  /** The key of a task to forget first. */
  evict: string | undefined;
}

export interface Report {
  /** Of the first inputs, as many as fitted into the turn. A preparation has one. */
  results: JobResult<unknown>[];
  elapsedMs: number;
  residentBytes: number;
  /** A WebAssembly trap leaves its module in an unknown state. */
  isDamaged: boolean;
}
