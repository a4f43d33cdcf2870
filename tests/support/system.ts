import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll } from '@jest/globals';
import type { RunningGateway } from '../../cli/gateway.js';
import type { createLog } from '../../platform/log.js';
import { readSettings } from '../../platform/settings.js';
import { connect, type Gateway } from '../../sdk/index.js';
import { query } from './query.js';

export { query };

export const password = 'a password for tests';

/** A name that no other test in the file has. */
export function unique(stem: string) {
  return `${stem}-${randomBytes(4).toString('hex')}`;
}

/** Creates an empty database, and returns the settings of a gateway on it. */
export async function freshEnvironment(
  amqpUrl = process.env.TEST_AMQP_URL!,
  serverUrl = process.env.TEST_DATABASE_URL!,
  template = 'template1',
) {
  const databaseUrl = new URL(serverUrl);
  databaseUrl.pathname = `test_${randomBytes(6).toString('hex')}`;
  await query(serverUrl, `CREATE DATABASE ${databaseUrl.pathname.slice(1)} TEMPLATE ${template}`);
  if (serverUrl === process.env.TEST_DATABASE_URL) globalThis.createdDatabases.push(databaseUrl.href);
  return {
    QUAYSIDE_AMQP_URL: amqpUrl,
    QUAYSIDE_DATABASE_URL: databaseUrl.href,
    QUAYSIDE_PORT: '0',
    QUAYSIDE_ADMIN_PASSWORD: password,
    QUAYSIDE_SECRET_KEY: randomBytes(32).toString('hex'),
    QUAYSIDE_OUTBOUND_ALLOW: '127.0.0.1',
    QUAYSIDE_LOG_LEVEL: process.env.TEST_LOG_LEVEL ?? 'error',
  };
}

/** The same with a database that has its tables already, and none of another's random values. */
export async function migratedEnvironment() {
  const environment = await freshEnvironment(undefined, undefined, process.env.TEST_TEMPLATE);
  await query(environment.QUAYSIDE_DATABASE_URL, 'UPDATE registry SET installation = $1, id_salt = DEFAULT', [
    randomBytes(6).toString('hex'),
  ]);
  return environment;
}

/** Gateways in this process, on a database of their own, with members to try them. */
export class System {
  environment!: Awaited<ReturnType<typeof freshEnvironment>>;
  admin!: Gateway;
  readonly gateways: RunningGateway[] = [];
  private readonly clients: Gateway[] = [];

  get url() {
    return this.gateways[0].url;
  }

  async start(environment?: System['environment']) {
    this.environment = environment ?? (await migratedEnvironment());
    await this.addGateway();
    this.admin = await this.connect('admin');
  }

  async addGateway(overrides: Record<string, string> = {}, log?: ReturnType<typeof createLog>) {
    const { startGateway } = await globalThis.loadBuiltGateway();
    const gateway = await startGateway(readSettings({ ...this.environment, ...overrides }), log);
    this.gateways.push(gateway);
    return gateway;
  }

  async connect(member: string, url: string | string[] = this.url) {
    const client = await connect({ url, member, password });
    this.clients.push(client);
    return client;
  }

  /** Registers a member under a unique name, and connects as it. */
  async member(stem: string, url?: string | string[]) {
    const { name } = await this.admin.members.register({ name: unique(stem), password });
    return this.connect(name, url);
  }

  query(text: string, values?: unknown[]) {
    return query(this.environment.QUAYSIDE_DATABASE_URL, text, values);
  }

  async stop() {
    await Promise.all(this.clients.map((client) => client.close({ timeoutMs: 1000 })));
    await Promise.all(this.gateways.map((gateway) => gateway.stop()));
  }
}

/** A system that runs for the length of the test file or `describe` block. */
export function useSystem() {
  const system = new System();
  beforeAll(() => system.start());
  afterAll(() => system.stop());
  return system;
}
