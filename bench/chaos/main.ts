import { randomInt } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { check } from './checker/check.js';
import { readHistory } from './checker/history.js';
import { describeFindings } from './checker/report.js';
import { safeguards } from './product.js';
import { run, type RunOptions } from './run.js';

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least}.`);
  };
}

const options = new Command('npm run chaos --')
  .description('Runs Quayside under faults, and checks the recorded history against its promises.')
  .option('--seed <number>', 'decides the faults and the bodies', atLeast(0), randomInt(1_000_000))
  .option('--faults <count>', 'how many to inject', atLeast(0), 32)
  .option('--messages <count>', 'go on until at least this many are confirmed', atLeast(0), 20_000)
  .option('--rate <count>', 'messages a second', atLeast(100), 1000)
  .option('--overlap <count>', 'faults in a round; 1 shows the recovery from each', atLeast(1), 8)
  .option('--lasting <seconds>', 'of every fault (default: up to 8, or 12 with --overlap 1)', atLeast(0))
  .option('--only <text>', 'only faults with this in their name', '')
  .option('--without <safeguards...>', `take out of the gateway: ${Object.keys(safeguards).join(', ')}`, [])
  .option('--keep <directory>', 'a new directory for the history, the logs and findings.json')
  .option('--check <directory>', 'only check the history of an earlier run')
  .parse()
  .opts<RunOptions & { keep?: string; check?: string }>();

const chosen = options.check ?? options.keep;
const directory = resolve(chosen ?? (await mkdtemp(join(tmpdir(), 'quayside-chaos-'))));
if (options.check === undefined) {
  if (options.keep !== undefined) await mkdir(directory, { mode: 0o700 });
  await run(options, directory);
}

const findings = check(await readHistory(join(directory, 'history')));
await writeFile(join(directory, 'findings.json'), JSON.stringify(findings, undefined, 2));
console.log(`\n${describeFindings(findings)}`);
if (findings.passed && chosen === undefined) await rm(directory, { recursive: true, force: true });
else console.log(`The history and the logs are in ${directory}`);
// The senders would try to reconnect for ever.
process.stdout.write('', () => process.exit(findings.passed ? 0 : 1));
