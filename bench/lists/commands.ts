import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { bareEnvironment } from '../../cli/launcher/command.js';
import { builtProgram } from '../../cli/launcher/gateway-process.js';
import type { Role, Stage, Work } from './stage.js';

/** `{id}` is an early message of `archive`. */
export const commands: [caller: Role, command: string][] = [
  ['newcomer', '--help'],
  ['newcomer', 'whoami'],
  ['sender', 'send pushed hello'],
  ['overseer', 'status'],
  ['sender', 'track {id}'],
  ['overseer', 'track --correlation-id case-7'],
  ['overseer', 'members list --search newcomer'],
  ['owner', 'channels show archive'],
  ['owner', 'audit search archive --correlation-id file-7'],
];

/** A whole process, with an API key in its environment. */
export async function processOf(
  { url, members }: Stage,
  [caller, command]: (typeof commands)[number],
  messageId: string,
): Promise<Work> {
  const { key } = await members[caller].credentials.issueKey(caller, { name: 'command line' });
  const env = { ...bareEnvironment(), QUAYSIDE_URL: url, QUAYSIDE_TOKEN: key };
  // An id may begin with a hyphen.
  const args = command.replace('{id}', `-- ${messageId}`).split(' ');
  return {
    title: `\`quayside ${command}\``,
    caller,
    runsPerRound: 1,
    run: () => promisify(execFile)(process.execPath, [builtProgram, ...args], { env }),
  };
}
