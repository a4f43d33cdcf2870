import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from '@jest/globals';
import type { Findings } from '../../bench/chaos/checker/check.js';
import { runCommand } from '../../cli/launcher/command.js';

const harness = fileURLToPath(new URL('../../dist/bench/chaos/main.js', import.meta.url));
const timeoutMs = 600_000;

/** `failure` quotes the end of the harness's output, if its exit code was not zero. */
async function chaos(options: string) {
  const parent = await mkdtemp(join(tmpdir(), 'quayside-chaos-'));
  const directory = join(parent, 'run');
  try {
    const command = { file: process.execPath, args: [harness, ...options.split(' '), '--keep', directory] };
    const failure = await runCommand(command, AbortSignal.timeout(timeoutMs - 10_000)).then(
      () => undefined,
      String,
    );
    const text = await readFile(join(directory, 'findings.json'), 'utf8').catch(() => {
      throw new Error(failure);
    });
    return { failure, ...(JSON.parse(text) as Findings) };
  } finally {
    await rm(parent, { recursive: true, force: true, maxRetries: 5 });
  }
}

test(
  'the promises hold through one fault of every kind',
  async () => {
    const { failure, examples, totals, recoveries } = await chaos(
      '--seed 1 --faults 20 --messages 10000 --rate 500',
    );
    expect(examples).toEqual([]);
    expect(failure).toBeUndefined();
    expect(new Set(recoveries.map(({ fault }) => fault.name)).size).toBe(16);
    expect(recoveries[0].webhook.flow).toMatch(/> court$/);
    expect(totals.confirmed).toBeGreaterThanOrEqual(10_000);
    expect(totals.deliveries).toBeGreaterThan(totals.confirmed);
  },
  timeoutMs,
);

test(
  'the run fails once the duplicates check and moderation are taken out of the gateway',
  async () => {
    const { failure, violations } = await chaos(
      '--seed 1 --faults 0 --messages 5000 --without duplicates-check moderation',
    );
    expect(failure).toContain('exit code 1');
    expect(violations['double publication']).toBeGreaterThan(0);
    expect(violations['delivery without the right']).toBeGreaterThan(0);
    expect(violations).toMatchObject({ loss: 0, corruption: 0 });
  },
  timeoutMs,
);
