import { spawnSync } from 'node:child_process';
import { describe } from '@jest/globals';

/** For tests against another maker's program: skipped where it is missing, except in CI, where they then fail. */
export function ifInstalled(program: string, args = ['--version']) {
  return process.env.CI || spawnSync(program, args).status === 0 ? describe : describe.skip;
}
