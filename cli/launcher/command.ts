import { closeSync, openSync } from 'node:fs';
import { basename } from 'node:path';
import { type Command, TetheredProcess } from './tethered-process.js';

/** Starts a command whose output goes to pipes, or to an open file. */
export function startCommand(command: Command, output: 'pipe' | number): TetheredProcess {
  const shared = command.sharedDirectory === undefined ? [] : [openSync(command.sharedDirectory, 'r')];
  try {
    return new TetheredProcess(command, ['ignore', output, output, ...shared]);
  } finally {
    for (const descriptor of shared) closeSync(descriptor);
  }
}

/** Resolves to the command's standard output. A failure quotes the end of all that it printed. */
export async function runCommand(command: Command, signal?: AbortSignal): Promise<string> {
  signal?.throwIfAborted();
  const running = startCommand(command, 'pipe');
  let output = '';
  let errors = '';
  running.child.stdout?.setEncoding('utf8').on('data', (text: string) => (output += text));
  running.child.stderr?.setEncoding('utf8').on('data', (text: string) => (errors += text));
  let interruption: Promise<void> | undefined;
  const interrupt = (): void => {
    interruption = running.stop('SIGTERM', 3000);
  };
  signal?.addEventListener('abort', interrupt);
  const failure = await running.ended;
  signal?.removeEventListener('abort', interrupt);
  await interruption;
  signal?.throwIfAborted();
  if (failure !== undefined) {
    throw new Error(`${basename(command.file)} failed (${failure}):\n${lastLines(output + errors)}`);
  }
  return output;
}

export function lastLines(output: string): string {
  return output.trim().split('\n').slice(-25).join('\n');
}

/** A server inherits nothing but PATH, so that PG*, RABBITMQ_* and ERL_* meant for others cannot steer it. */
export function bareEnvironment(): { PATH: string; LC_ALL: string } {
  return {
    PATH: process.env.PATH ?? '/usr/bin:/bin',
    LC_ALL: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8',
  };
}
