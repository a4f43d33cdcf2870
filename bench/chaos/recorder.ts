import { appendFileSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { Event } from './checker/history.js';

/** Milliseconds on the clock that all processes share. */
export function now(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}

/** One process's part of the history. Nothing is buffered, so what was recorded survives a kill. */
export class Recorder {
  private readonly file: number;

  constructor(folder: string, name: string) {
    this.file = openSync(join(folder, `${name}-${process.pid}.jsonl`), 'a');
  }

  record(event: Event): void {
    appendFileSync(this.file, `${JSON.stringify(event)}\n`);
  }

  incident(description: string): void {
    this.record({ kind: 'incident', at: now(), description });
  }
}
