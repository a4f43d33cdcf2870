import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives every test file TEST_AMQP_URL and TEST_DATABASE_URL, and no way to reach the developer's servers. */
export default async function startTestServers() {
  for (const name of Object.keys(process.env)) {
    if (/^(QUAYSIDE_|PG[A-Z])/.test(name)) delete process.env[name];
  }
  if (process.env.TEST_AMQP_URL && process.env.TEST_DATABASE_URL) return;

  // Jest loads this file outside its module mapping, so the launcher comes from the build.
  const { startServers } = await import('../../dist/cli/launcher/index.js');
  const directory = await mkdtemp(join(tmpdir(), 'quayside-test-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  const servers = await startServers({ directory, allowContainers: true, report: console.error });
  globalThis.testServers = servers;
  process.env.TEST_AMQP_URL = servers.amqpUrl;
  process.env.TEST_DATABASE_URL = servers.databaseUrl;
}
