import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { connect } from '../../sdk/index.js';
import {
  descendantsOf,
  hasLocalServers,
  launchTimeoutMs,
  stillRunning,
  temporaryFolder,
  until,
} from './probes.js';

jest.setTimeout(launchTimeoutMs);

const folder = temporaryFolder();
const children: ChildProcess[] = [];

afterEach(() => {
  for (const child of children.splice(0)) child.kill('SIGKILL');
});

function spawnDev(data: string, port: number, settings: NodeJS.ProcessEnv = {}) {
  const args = ['dev', '--data', data, '--port', String(port)];
  const child = spawn(process.execPath, ['dist/cli/main.js', ...args], {
    env: { ...process.env, ...settings },
  });
  const run = { child, output: '', closed: once(child, 'close') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (run.output += text));
  children.push(child);
  return run;
}

async function startDev(data: string, settings?: NodeJS.ProcessEnv) {
  const run = spawnDev(data, 0, settings);
  await until(() => run.output.includes('Ctrl-C') || run.child.exitCode !== null);
  expect(run.output).toContain('Quayside is running at');
  const [send = '', receive = ''] = run.output.match(/^ +curl .*$/gm) ?? [];
  return { run, send, receive };
}

async function expectCleanStop(run: ReturnType<typeof spawnDev>, signal: NodeJS.Signals): Promise<void> {
  const processes = descendantsOf(run.child.pid);
  expect(processes).not.toEqual([]);
  run.child.kill(signal);
  expect(await run.closed).toEqual([0, null]);
  expect(stillRunning(processes)).toEqual([]);
}

function shell(command: string, ...args: string[]): string {
  return execFileSync('sh', ['-c', command, 'sh', ...args], { encoding: 'utf8' });
}

function setting(data: string, name: string): string {
  return shell(`. "$1"; printf %s "$${name}"`, join(data, 'env'));
}

(hasLocalServers ? describe : describe.skip)('quayside dev', () => {
  test('prints commands that work, and keeps its secrets and an unread message through a restart', async () => {
    const data = join(folder, 'first use');
    const password = `it's a "$given" password`;
    const first = await startDev(data, {
      QUAYSIDE_ADMIN_PASSWORD: password,
      QUAYSIDE_TOKEN: 'for client commands',
      QUAYSIDE_AMQP_URL: 'not to be used',
      QUAYSIDE_DATABASE_URL: 'not to be used',
    });
    const secretKey = setting(data, 'QUAYSIDE_SECRET_KEY');
    expect(readFileSync(join(data, 'env'), 'utf8')).not.toContain('QUAYSIDE_TOKEN');
    expect(secretKey.length).toBeGreaterThanOrEqual(32);
    expect(statSync(join(data, 'env')).mode & 0o777).toBe(0o600);
    expect(first.run.output).toContain(
      `http://${setting(data, 'QUAYSIDE_HOST')}:${setting(data, 'QUAYSIDE_PORT')}\n`,
    );

    const { id } = JSON.parse(shell(first.send));
    expect(JSON.parse(shell(first.receive)).messages).toMatchObject([{ id, body: 'Hello from Quayside' }]);
    const unread = JSON.parse(shell(first.send));
    await expectCleanStop(first.run, 'SIGTERM');

    const second = await startDev(data, { QUAYSIDE_ADMIN_PASSWORD: 'too late to be the first' });
    expect(setting(data, 'QUAYSIDE_ADMIN_PASSWORD')).toBe(password);
    expect(setting(data, 'QUAYSIDE_SECRET_KEY')).toBe(secretKey);
    expect(JSON.parse(shell(second.receive)).messages).toMatchObject([{ id: unread.id }]);
    await expectCleanStop(second.run, 'SIGINT');
  });

  test('starts after the password was changed, and shows only a password that works', async () => {
    const data = join(folder, 'changed password');
    const changed = "the owner's new password";
    const first = await startDev(data);
    const firstPassword = setting(data, 'QUAYSIDE_ADMIN_PASSWORD');
    const url = `http://127.0.0.1:${setting(data, 'QUAYSIDE_PORT')}`;
    const admin = await connect({ url, member: 'admin', password: firstPassword });
    await admin.changePassword(firstPassword, changed);
    await admin.close();
    await expectCleanStop(first.run, 'SIGTERM');

    const second = await startDev(data);
    expect(second.run.output).toContain('(changed since the first start)');
    expect(second.run.output).not.toContain(firstPassword);
    expect(JSON.parse(shell(second.send))).toMatchObject({ status: 'published' });
    await expectCleanStop(second.run, 'SIGTERM');

    const third = await startDev(data, { QUAYSIDE_ADMIN_PASSWORD: changed });
    expect(third.run.output).toContain(changed);
    expect(setting(data, 'QUAYSIDE_ADMIN_PASSWORD')).toBe(changed);
    expect(parseEnv(readFileSync(join(data, 'env'), 'utf8'))).toMatchObject({
      QUAYSIDE_ADMIN_PASSWORD: changed,
    });
    await expectCleanStop(third.run, 'SIGTERM');
  });

  test('stops cleanly when interrupted while starting', async () => {
    const run = spawnDev(join(folder, 'interrupted'), 0);
    await until(() => run.output.includes('Starting') && descendantsOf(run.child.pid).length > 6);
    await expectCleanStop(run, 'SIGINT');
  });

  test('says so when the port asked for is taken', async () => {
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const { port } = squatter.address() as AddressInfo;
    const run = spawnDev(join(folder, 'taken'), port);
    const [exitCode] = await run.closed.finally(() => squatter.close());
    expect(exitCode).toBe(1);
    expect(run.output).toContain(`Port ${port} is in use`);
  });
});
