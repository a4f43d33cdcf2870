import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { password, type System } from './system.js';

/** What an example needs to find a system's gateway. */
export function settingsFor(system: System) {
  return { QUAYSIDE_PORT: new URL(system.url).port, QUAYSIDE_ADMIN_PASSWORD: password };
}

/** Runs a built example, and kills it as soon as it has printed `killAt`. */
export async function runExample(
  folder: string,
  env: NodeJS.ProcessEnv,
  { cwd = tmpdir(), killAt = '' } = {},
) {
  const child = spawn(process.execPath, [resolve(`dist/examples/${folder}/main.js`)], { cwd, env });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      if (killAt && output.includes(killAt)) child.kill('SIGKILL');
    });
  }
  const [exitCode, signal] = await once(child, 'close');
  return { exitCode, signal, output };
}
