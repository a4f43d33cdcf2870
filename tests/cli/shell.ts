import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, expect } from '@jest/globals';
import { password, type System } from '../support/system.js';

export const main = resolve('dist/cli/main.js');

const homes = mkdtempSync(join(tmpdir(), 'quayside-cli-'));
afterAll(() => rmSync(homes, { recursive: true, force: true }));

/** Somebody's shell, with a home folder of its own. */
export class Shell {
  readonly home = mkdtempSync(join(homes, 'home-'));

  constructor(readonly environment: NodeJS.ProcessEnv) {}

  /** With a member's credentials in the environment, as a script has them. */
  static async as(system: System, name: string) {
    const answer = await fetch(`${system.url}/v1/sessions`, {
      method: 'POST',
      body: JSON.stringify({ name, password }),
    });
    const { token } = (await answer.json()) as { token: string };
    return new Shell({ QUAYSIDE_URL: system.url, QUAYSIDE_TOKEN: token });
  }

  write(name: string, content: string | Buffer) {
    const file = join(this.home, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  /** `command` is split at spaces; `more` are passed as they are. */
  start(command: string, ...more: string[]) {
    return this.spawn(process.execPath, [main, ...command.split(' '), ...more]);
  }

  spawn(program: string, args: string[]) {
    const child = spawn(program, args, { cwd: this.home, env: { HOME: this.home, ...this.environment } });
    const run = {
      child,
      stdout: '',
      stderr: '',
      ended: once(child, 'close').then(([code]): Outcome => ({
        code,
        stdout: run.stdout,
        stderr: run.stderr,
      })),
    };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].setEncoding('utf8').on('data', (text) => (run[name] += text));
    child.stdin.on('error', () => undefined);
    return run;
  }

  pipe(input: string | Buffer, command: string, ...more: string[]) {
    const run = this.start(command, ...more);
    run.child.stdin.end(input);
    return run.ended;
  }

  run(command: string, ...more: string[]) {
    return this.pipe('', command, ...more);
  }

  /** Requires success, and returns what was printed. */
  async ok(command: string, ...more: string[]) {
    const outcome = await this.run(command, ...more);
    expect(outcome).toEqual({ ...outcome, code: 0 });
    return outcome.stdout;
  }

  async json(command: string, ...more: string[]) {
    return JSON.parse(await this.ok(command, ...more, '--json'));
  }
}

interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

export function failure(code: number, words: string) {
  return { code, stderr: expect.stringContaining(words) };
}

export function jsonLines(text: string) {
  return text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));
}
