import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { findOrInstall } from '../../cli/launcher/install.js';
import { databaseUrlOf, makePlan } from '../../cli/launcher/plan.js';
import { preparePostgres } from '../../cli/launcher/postgres.js';
import { postgresProgram } from '../../cli/launcher/programs.js';
import { runTransfers } from '../../examples/transfers/run.js';
import { runs } from '../properties/seed.js';

test('10,000 transfers leave every balance exact, although each party is killed on the way', async () => {
  const logs = await mkdtemp(join(tmpdir(), 'quayside-transfers-'));
  const plan = (await makePlan(logs, 1)).postgres;
  const postgres = await preparePostgres(logs, await findOrInstall(postgresProgram(), {}), plan);
  await postgres.start();
  const ground = { amqpUrl: process.env.TEST_AMQP_URL!, databaseUrl: databaseUrlOf(plan), postgres };
  const { seed, numRuns: kills } = runs(1);
  const killedAtWork = new Set<string>();
  const onKill = (party: string, closedOrders: number) => closedOrders < 10_000 && killedAtWork.add(party);

  const audit = await runTransfers(ground, { seed, transfers: 10_000, kills, logs, onKill }).finally(() =>
    postgres.stop(),
  );

  expect(audit.faults).toEqual([]);
  expect(audit.paid + audit.refunded).toBe(10_000);
  expect(audit.refunded).toBeGreaterThan(500);
  expect([...killedAtWork].sort()).toEqual([
    'PostgreSQL',
    'pensions',
    'the gateway',
    'the relay of pensions',
    'the relay of treasury',
    'treasury',
  ]);
  await rm(logs, { recursive: true });
}, 300_000);
