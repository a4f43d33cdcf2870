import { createReadStream } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { Fault } from '../../extensions/audit/verify/fault.js';
import type { Expectations, Findings } from '../../extensions/audit/verify/verification.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import { repeated } from '../terminal/arguments.js';
import { outputOf } from '../terminal/output.js';
import { printable } from '../terminal/printable.js';

const exitCodes = { altered: 1, unreadable: 2, untrusted: 3 };

export function addVerifyCommand(audit: Command): void {
  audit
    .command('verify')
    .description('check an export, without a gateway')
    .argument('<file>', 'the export, or - for standard input')
    .option('--key <key>', 'trust only this public key; repeat it for those of earlier secret keys', repeated)
    .option(
      '--contains <position:hash>',
      'require the end of the trail that an earlier check showed',
      parseEnd,
    )
    .addHelpText(
      'after',
      '\nExit codes: 0 intact, 1 altered, 2 could not be checked, 3 signed by another key',
    )
    // Commander's own code for a faulty command line is 1, which here says that the export was altered.
    .exitOverride(({ exitCode }) => process.exit(exitCode && exitCodes.unreadable))
    .action(verify);
}

async function verify(
  file: string,
  options: { key?: string[] } & Pick<Expectations, 'contains'>,
  command: Command,
): Promise<void> {
  const { publicKeyPattern } = await import('../../extensions/audit/format.js');
  const { verifyExport } = await import('../../extensions/audit/verify/verify.js');
  try {
    if (options.key?.some((key) => !publicKeyPattern.test(key)))
      throw new Error('--key must be 43 characters of base64url, as quayside audit keys prints them.');
    const source = file === '-' ? process.stdin : createReadStream(file);
    const findings = await verifyExport(source, { keys: options.key, contains: options.contains });
    await outputOf(command).done(findings, ...describe(findings, options.key !== undefined));
  } catch (error) {
    process.exitCode = exitCodes[error instanceof Fault ? error.kind : 'unreadable'];
    console.error(`quayside: ${printable(messageOf(error))}`);
  }
}

function describe({ channel, seal, keys, bodies }: Findings, isPinned: boolean): string[] {
  const records = seal.last < seal.first ? 'no records' : `records ${seal.first} to ${seal.last}`;
  const counts = Object.entries(bodies).flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []));
  return [
    `Intact: ${records} of ${channel === null ? 'the administrative actions' : `the channel ${channel} (${seal.trail})`}`,
    ...(counts.length > 0 ? [`Bodies: ${counts.join(', ')}`] : []),
    `Sealed: ${seal.at}`,
    `End:    ${seal.last}:${seal.hash}`,
    ...keys.map((key) => `Key:    ${key}`),
    ...(isPinned ? [] : ["Anyone can make a key: give the gateway's with --key to check who signed."]),
  ];
}

function parseEnd(value: string): Expectations['contains'] {
  const [, position, hash] = /^(\d{1,15}):([0-9a-f]{64})$/.exec(value) ?? [];
  if (!hash) throw new InvalidArgumentError('It must be what an earlier check printed after "End:".');
  return { position: Number(position), hash };
}
