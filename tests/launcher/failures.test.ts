import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, jest, test } from '@jest/globals';
import { lockDirectory } from '../../cli/launcher/directory-lock.js';
import { startServers } from '../../cli/launcher/index.js';
import { makePlan, savePlan } from '../../cli/launcher/plan.js';
import {
  descendantsOf,
  hasLocalServers,
  launchTimeoutMs,
  logHolds,
  stillRunning,
  temporaryFolder,
  until,
} from './probes.js';

jest.setTimeout(launchTimeoutMs);

const folder = temporaryFolder();

function newDirectory(name: string): string {
  mkdirSync(join(folder, name));
  return join(folder, name);
}

(hasLocalServers ? describe : describe.skip)('no process is left', () => {
  test('when start-up is interrupted', async () => {
    const directory = newDirectory('interrupted');
    const interruption = new AbortController();
    const launch = startServers({ directory, signal: interruption.signal });
    await until(() => logHolds(join(directory, 'postgres.log'), 'ready to accept'));
    const processes = descendantsOf();
    interruption.abort(new Error('Interrupted'));
    await expect(launch).rejects.toThrow('Interrupted');
    expect(stillRunning(processes)).toEqual([]);
  });

  test('when one server fails to start, and the error quotes its log', async () => {
    const directory = join(folder, 'failing');
    mkdirSync(join(directory, 'rabbitmq-1'), { recursive: true });
    appendFileSync(join(directory, 'rabbitmq-1/rabbitmq-env.conf'), 'echo broken on purpose; exit 3\n');
    await expect(startServers({ directory })).rejects.toThrow(/RabbitMQ did not start[^]*broken on purpose/);
    expect(descendantsOf()).toEqual([]);
  });

  test('when the launcher is killed while the servers are frozen, and its directory is free again', async () => {
    const directory = newDirectory('killed');
    const program = `
      import { startServers } from './dist/cli/launcher/index.js';
      const { postgres, rabbitmq } = await startServers({ directory: process.argv[1] });
      await Promise.all([postgres.freeze(), rabbitmq[0].freeze()]);
      console.log('ready');`;
    const launcher = spawn(process.execPath, ['--input-type=module', '--eval', program, directory], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    await once(launcher.stdout, 'data');
    const processes = descendantsOf(launcher.pid);
    expect(processes.length).toBeGreaterThan(6);
    launcher.kill('SIGKILL');
    await until(() => stillRunning(processes).length === 0, 20_000);
    const unlock = await lockDirectory(directory);
    await unlock();
  });
});

describe('a directory', () => {
  test('goes to exactly one of many contenders, after a holder that died', async () => {
    const directory = newDirectory('contended');
    mkdirSync(join(directory, 'lock'));
    writeFileSync(join(directory, 'lock', `${process.pid}-an-earlier-process`), '');
    const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => lockDirectory(directory)));
    expect(outcomes.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  });

  test('replaces only the port that was taken meanwhile', async () => {
    const directory = newDirectory('taken');
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const earlier = await makePlan(directory, 1);
    earlier.postgres.port = (squatter.address() as AddressInfo).port;
    await savePlan(directory, earlier);
    const later = await makePlan(directory, 1).finally(() => squatter.close());
    expect(later.postgres.port).not.toBe(earlier.postgres.port);
    expect(later.postgres.password).toBe(earlier.postgres.password);
    expect(later.rabbitmq).toEqual(earlier.rabbitmq);
  });

  test('refuses another number of RabbitMQ nodes than it was made for', async () => {
    const directory = newDirectory('resized');
    await savePlan(directory, await makePlan(directory, 3));
    await expect(startServers({ directory })).rejects.toThrow('was made for 3 RabbitMQ node(s), not 1');
  });
});
