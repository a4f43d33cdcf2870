import { availableParallelism } from 'node:os';

export interface Limits {
  processes: number;
  /** How many processes may share one large batch. */
  processesPerBatch: number;
  /** All the memory of one process: heap, buffers and WebAssembly. */
  memoryMiB: number;
  /** For one input, unless the job has its own. */
  inputMs: number;
  /** For starting a process and preparing a task, unless the job's own limit is longer. */
  preparationMs: number;
  /** A process that has had no work for this long ends. */
  idleMs: number;
}

export const defaultLimits: Limits = {
  processes: Math.min(Math.max(2 * availableParallelism(), 8), 16),
  processesPerBatch: Math.min(availableParallelism(), 4),
  memoryMiB: 2048,
  inputMs: 5000,
  preparationMs: 60_000,
  idleMs: 120_000,
};

/** A process starts no further input after this long, so that other batches get their turn. */
export const turnMs = 100;

export const tasksPerProcess = 32;
