import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { type Servers, startServers } from '../../cli/launcher/index.js';
import {
  descendantsOf,
  firstMessage,
  hasLocalServers,
  launchTimeoutMs,
  publish,
  query,
  stillRunning,
  temporaryFolder,
} from './probes.js';

jest.setTimeout(launchTimeoutMs);

const absolute = join(temporaryFolder(), 'câmara municipal', 'long-'.repeat(30));
const directory = relative(process.cwd(), absolute);
const onLinux = process.platform === 'linux' ? test : test.skip;

(hasLocalServers ? describe : describe.skip)('private servers in a long, relative path with spaces', () => {
  let servers: Servers;

  beforeAll(async () => {
    Object.assign(process.env, { PGDATA: '/nonexistent', PGPORT: 'none', RABBITMQ_NODE_PORT: 'none' });
    servers = await startServers({ directory });
  });
  afterAll(() => servers.stop());

  test('write to disk before they confirm', async () => {
    const settings =
      "select current_setting('fsync') as fsync, current_setting('synchronous_commit') as commit";
    expect(await query(servers.databaseUrl, settings)).toEqual([{ fsync: 'on', commit: 'on' }]);
  });

  test('admit only the generated credentials', async () => {
    const wrongPassword = servers.databaseUrl.replace(new URL(servers.databaseUrl).password, 'wrong');
    await expect(query(wrongPassword, 'select 1')).rejects.toThrow('password authentication failed');
    const users = await servers.rabbitmq[0]?.control('list_users', '--formatter', 'json');
    expect(JSON.parse(users ?? '')).toEqual([{ user: 'quayside', tags: ['administrator'] }]);
    expect(statSync(join(directory, 'servers.json')).mode & 0o777).toBe(0o600);
  });

  onLinux('keep secrets out of process arguments', () => {
    const commandLines = execFileSync(
      'sh',
      [
        '-c',
        'for pid; do cat /proc/$pid/cmdline; done; true',
        'sh',
        ...descendantsOf().map(({ pid }) => String(pid)),
      ],
      { encoding: 'utf8', stdio: 'pipe' },
    );
    const { postgres, rabbitmq } = JSON.parse(readFileSync(join(directory, 'servers.json'), 'utf8'));
    expect(commandLines).toContain('beam');
    for (const secret of [postgres.password, rabbitmq.password, rabbitmq.cookie]) {
      expect(commandLines).not.toContain(secret);
    }
  });

  onLinux('listen on loopback only', () => {
    const { postgres, rabbitmq } = JSON.parse(readFileSync(join(directory, 'servers.json'), 'utf8'));
    for (const port of [
      postgres.port,
      rabbitmq.epmdPort,
      rabbitmq.nodes[0].amqp,
      rabbitmq.nodes[0].distribution,
    ]) {
      expect(listeningAddresses(port).filter((address) => address !== loopback6)).toEqual([loopback4]);
    }
  });

  test('refuse a second launch in the same directory', async () => {
    await expect(startServers({ directory: absolute })).rejects.toThrow(
      `is in use by process ${process.pid}`,
    );
  });

  test('freeze open connections too, until thawed', async () => {
    const client = new pg.Client(servers.databaseUrl);
    await client.connect();
    await servers.postgres.freeze();
    const answer = client.query('select 1').then(() => 'answered');
    expect(await Promise.race([answer, delay(500, 'silent')])).toBe('silent');
    await servers.postgres.thaw();
    expect(await answer).toBe('answered');
    await client.end();
  });

  test('keep what they confirmed through kill -9', async () => {
    // RabbitMQ notes a new quorum queue on disk a second late, and a kill before then empties it.
    await publish(servers.amqpUrl, 'killed', 'still here');
    await servers.rabbitmq[0]?.control('eval', '[dets:sync(Table) || Table <- dets:all()].');
    await query(servers.databaseUrl, 'create table killed as select 17 as number');
    const both = [servers.postgres, ...servers.rabbitmq];
    await Promise.all(both.map((server) => server.kill()));
    await expect(query(servers.databaseUrl, 'select 1')).rejects.toThrow('ECONNREFUSED');
    await expect(firstMessage(servers.amqpUrl, 'killed')).rejects.toThrow('ECONNREFUSED');
    await Promise.all(both.map((server) => server.start()));
    expect(await query(servers.databaseUrl, 'select * from killed')).toEqual([{ number: 17 }]);
    expect(await firstMessage(servers.amqpUrl, 'killed')).toBe('still here');
  });

  test('leave no process, even frozen, and return with the same addresses and data', async () => {
    await query(servers.databaseUrl, 'create table stopped as select 18 as number');
    await publish(servers.amqpUrl, 'stopped', 'still here');
    const { amqpUrl, databaseUrl } = servers;
    const processes = descendantsOf();
    await Promise.all([servers.postgres, ...servers.rabbitmq].map((server) => server.freeze()));
    await servers.stop();
    expect(stillRunning(processes)).toEqual([]);

    servers = await startServers({ directory });
    expect(servers).toMatchObject({ amqpUrl, databaseUrl });
    expect(await query(databaseUrl, 'select * from stopped')).toEqual([{ number: 18 }]);
    expect(await firstMessage(amqpUrl, 'stopped')).toBe('still here');
  });
});

const loopback4 = '0100007F';
const loopback6 = '00000000000000000000000001000000';

/** In the kernel's own notation. */
function listeningAddresses(port: number): string[] {
  const tables = execFileSync('sh', ['-c', 'cat /proc/net/tcp*'], { encoding: 'utf8' });
  return [...tables.matchAll(/: (\w+):(\w+) \w+:\w+ 0A /g)]
    .filter((match) => parseInt(match[2] ?? '', 16) === port)
    .map((match) => match[1] ?? '');
}
