import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { query } from './query.js';

/** Gives every test file TEST_AMQP_URL and TEST_DATABASE_URL, and no way to reach the developer's servers. */
export default async function setUp() {
  for (const name of Object.keys(process.env)) {
    if (/^(QUAYSIDE_|PG[A-Z])/.test(name)) delete process.env[name];
  }
  if (!process.env.TEST_AMQP_URL || !process.env.TEST_DATABASE_URL) await startTestServers();
  await createTemplate();
}

async function createTemplate() {
  const { migrate } = await import('../../dist/migrations/index.js');
  const name = `template_${randomBytes(6).toString('hex')}`;
  await query(process.env.TEST_DATABASE_URL, `CREATE DATABASE ${name}`);
  const url = new URL(process.env.TEST_DATABASE_URL);
  url.pathname = name;
  await migrate(url.href);
  process.env.TEST_TEMPLATE = name;
}

async function startTestServers() {
  // Jest loads this file outside its module mapping, so the launcher comes from the build.
  const { startServers } = await import('../../dist/cli/launcher/index.js');
  const directory = await mkdtemp(join(tmpdir(), 'quayside-test-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  const servers = await startServers({ directory, allowContainers: true, report: console.error });
  globalThis.testServers = servers;
  process.env.TEST_AMQP_URL = servers.amqpUrl;
  process.env.TEST_DATABASE_URL = servers.databaseUrl;
}
