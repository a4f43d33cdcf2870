/*
 * Transfers between two agencies' databases, as three local transactions each, while every party is killed.
 *
 *   treasury                              pensions
 *   1  debit, and ask ─── transfers ───▶  2  credit if the account is open, and reply
 *   3  close the order, ◀─── mailbox ───┘
 *      or refund
 *
 * treasury.ts and pensions.ts are the applications. The other files start servers of their own, kill, and audit.
 */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { startServers } from '../../cli/launcher/index.js';
import { wholeNumber } from '../../cli/terminal/arguments.js';
import { heading, say } from '../narration.js';
import { runTransfers } from './run.js';

const options = new Command('demo:transfers')
  .option('--seed <number>', 'decides the orders, and who is killed when', wholeNumber(0, 2 ** 31), 1)
  .option('--transfers <number>', 'how many', wholeNumber(10, 1_000_000), 10_000)
  .option('--kills <number>', 'how often each party is killed', wholeNumber(0, 100), 2)
  .parse()
  .opts<{ seed: number; transfers: number; kills: number }>();

const directory = await mkdtemp(join(tmpdir(), 'quayside-transfers-'));
heading(`Setting up, with the logs in ${directory}`);
const servers = await startServers({ directory, report: (line) => say('launcher', line) });
heading(`${options.transfers} transfers, with the seed ${options.seed}`);
const { paid, refunded, faults } = await runTransfers(servers, {
  ...options,
  logs: directory,
  onKill: (party, closedOrders) => say(`${closedOrders} closed`, `kill -9 ${party}`),
}).finally(() => servers.stop());

heading('The audit');
say('orders', `${paid} paid, ${refunded} refunded`);
for (const fault of faults) say('fault', fault);
if (faults.length === 0) {
  say('balances', 'exact, on every account of both agencies');
  await rm(directory, { recursive: true });
} else {
  process.exitCode = 1;
}
