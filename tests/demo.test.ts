import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { runExample, settingsFor } from './support/example.js';
import { useSystem } from './support/system.js';
import { all } from './support/waiting.js';

const system = useSystem();
const scratch = mkdtempSync(join(tmpdir(), 'quayside-demo-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const settings = () => settingsFor(system);
const runDemo = (env: NodeJS.ProcessEnv, options = {}) =>
  runExample('business-licence', env, { cwd: scratch, ...options });

function expectWholeCase({ exitCode, output }: Awaited<ReturnType<typeof runDemo>>) {
  const steps = [
    'validation +rejects it: .*/seats',
    'process +rejects it: .*licence.application',
    'submits BL-17 for Café Sol',
    'held for approval',
    'approves it',
    'fire-brigade +is in favour: the plan shows 2 exits',
    'has opinion 4 of 4',
    'the licence is granted',
    'tracks message \\S+: published',
    'has BL-17 as completed',
    'joined 4 opinions into a dossier, which is complete',
    'licence.application on demo-applications: sent, held, approved, published',
    'verdicts on demo-applications: rejected, held, approved, published',
  ];
  expect(output).toMatch(new RegExp(steps.join('.*'), 's'));
  expect(output.match(/is in favour/g)).toHaveLength(4);
  expect(output).not.toContain('fails');
  expect(exitCode).toBe(0);
}

describe('the business-licence demo', () => {
  test('plays the case on the gateway that .quayside/env names', async () => {
    const cwd = join(scratch, 'project');
    mkdirSync(join(cwd, '.quayside'), { recursive: true });
    const lines = Object.entries(settings()).map(([name, value]) => `${name}='${value}'\n`);
    writeFileSync(join(cwd, '.quayside/env'), lines.join(''));
    expectWholeCase(await runDemo({}, { cwd }));
  });

  test("plays it again after interrupted runs, and leaves others' members alone", async () => {
    const bystander = await system.member('demo-bystander');
    for (const killAt of ['opens demo-applications', 'approves it']) {
      expect(await runDemo(settings(), { killAt })).toMatchObject({ signal: 'SIGKILL' });
    }
    expectWholeCase(await runDemo(settings()));
    expect(await all(system.admin.members.list())).toContainEqual(
      expect.objectContaining({ name: bystander.member }),
    );
  }, 60_000);

  test('plays it where new channels need approval', async () => {
    await system.admin.policy.update({ channelApproval: true });
    expectWholeCase(await runDemo(settings()));
  });

  test('says what to do when there are no settings, no gateway, or another password', async () => {
    const stopped = await system.addGateway();
    await stopped.stop();
    const runs = await Promise.all([
      runDemo({}),
      runDemo({ ...settings(), QUAYSIDE_PORT: new URL(stopped.url).port }),
      runDemo({ ...settings(), QUAYSIDE_ADMIN_PASSWORD: 'an older password' }),
    ]);
    expect(runs).toMatchObject([
      { exitCode: 1, output: expect.stringContaining('Run `npm start`') },
      { exitCode: 1, output: expect.stringContaining(`No gateway answers at ${stopped.url}`) },
      { exitCode: 1, output: expect.stringContaining('Give the current one in QUAYSIDE_ADMIN_PASSWORD') },
    ]);
  });
});
