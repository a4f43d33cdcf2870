import { createInterface } from 'node:readline';
import { Failure } from './failure.js';

let pipedLines: AsyncIterator<string, undefined> | undefined;

/** Asks on a terminal, without echo; otherwise takes the next line of standard input. */
export async function readSecret(label: string): Promise<string> {
  const secret = process.stdin.isTTY ? await ask(label) : await nextLine();
  if (secret) return secret;
  throw new Failure('usage', `${label}: none was given.`, [
    'Type it at a terminal, or pipe it to standard input.',
  ]);
}

/** On a terminal it asks twice, since a slip cannot be seen. */
export async function readNewSecret(label: string): Promise<string> {
  const secret = await readSecret(label);
  if (process.stdin.isTTY && (await ask(`${label}, again`)) !== secret)
    throw new Failure('usage', 'The two differ. Nothing was changed.');
  return secret;
}

async function ask(label: string): Promise<string> {
  const { default: password } = await import('@inquirer/password');
  return password({ message: `${label}:` }, { output: process.stderr }).catch((error: unknown) => {
    throw (error as Error).name === 'ExitPromptError' ? new Failure('interrupted', 'Interrupted.') : error;
  });
}

async function nextLine(): Promise<string | undefined> {
  pipedLines ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
  return (await pipedLines.next()).value?.replace(/^\ufeff/, '');
}
