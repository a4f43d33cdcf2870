import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import { type GatewayProcess, type Servers, startGatewayProcess } from '../cli/launcher/index.js';

export interface Installation {
  url: string;
  adminPassword: string;
  gateway: GatewayProcess;
}

/** A gateway with default settings, in its own process and on a new database. */
export async function install(servers: Servers, directory: string, name: string): Promise<Installation> {
  const client = new pg.Client(servers.databaseUrl);
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`);
  await client.end();
  const databaseUrl = new URL(servers.databaseUrl);
  databaseUrl.pathname = name;
  const adminPassword = randomUUID();
  const settings = {
    QUAYSIDE_AMQP_URL: servers.amqpUrl,
    QUAYSIDE_DATABASE_URL: databaseUrl.href,
    QUAYSIDE_ADMIN_PASSWORD: adminPassword,
    QUAYSIDE_SECRET_KEY: randomUUID(),
  };
  const gateway = await startGatewayProcess(settings, join(directory, `${name}.log`));
  return { url: gateway.url, adminPassword, gateway };
}
