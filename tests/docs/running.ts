import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { transformSync } from '@swc/core';
import { root } from './blocks.js';

export type Values = Record<string, unknown>;

const AsyncFunction = (async () => undefined).constructor;

/** Runs a fragment with the given free variables, and returns a function that reads the ones it declared. */
export async function runScript(source: string, given: Values, load: (name: string) => Promise<unknown>) {
  const { code } = transformSync(source, {
    jsc: { parser: { syntax: 'typescript' }, target: 'es2023' },
    module: { type: 'commonjs', importInterop: 'none' },
  });
  const body = `{ ${code.replaceAll('require(', 'await load(')}\n return (name) => eval(name); }`;
  const scope = { ...given, load, exports: {} };
  return AsyncFunction(...Object.keys(scope), body)(...Object.values(scope));
}

/**
 * Any command that fails ends the example, and so does any answer of 400 or more. curl takes a stray word for
 * a host, so it is given a default protocol that it may not use.
 */
const prelude = `
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --proto =http --proto-default https "$@"; }
quayside() { "${process.execPath}" "${join(root, 'dist/cli/main.js')}" "$@"; }
`;

export async function runProgram(file: string, args: string[], variables: Values, input = '') {
  const env = { PATH: process.env.PATH, HOME: process.cwd(), ...variables } as NodeJS.ProcessEnv;
  const running = promisify(execFile)(file, args, { env, timeout: 60_000 });
  running.child.stdin!.on('error', () => undefined).end(input);
  const { stdout } = await running.catch((error) => {
    throw new Error(`${error.stdout}\n${error.stderr}`);
  });
  return stdout;
}

export function runShell(code: string, variables: Values, input?: string) {
  return runProgram('bash', ['-c', prelude + code], variables, input);
}
