import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type GatewayProcess, type Servers, startGatewayProcess } from '../cli/launcher/index.js';
import { loopback } from '../cli/launcher/ports.js';
import { connect, type Gateway } from '../sdk/index.js';

export interface Installation {
  gateway: GatewayProcess;
  admin: Gateway;
  /** Starts a further gateway, which the caller must stop. */
  addGateway(): Promise<GatewayProcess>;
  stop(): Promise<void>;
}

/** A gateway with default settings, in its own process. Its webhooks may be on this machine. */
export async function install(servers: Servers, directory: string): Promise<Installation> {
  const adminPassword = randomUUID();
  const settings = {
    QUAYSIDE_AMQP_URL: servers.amqpUrl,
    QUAYSIDE_DATABASE_URL: servers.databaseUrl,
    QUAYSIDE_ADMIN_PASSWORD: adminPassword,
    QUAYSIDE_SECRET_KEY: randomUUID(),
    QUAYSIDE_OUTBOUND_ALLOW: loopback,
  };
  const addGateway = (): Promise<GatewayProcess> =>
    startGatewayProcess(settings, join(directory, 'gateway.log'));
  const gateway = await addGateway();
  const admin = await connect({ url: gateway.url, member: 'admin', password: adminPassword });
  return { gateway, admin, addGateway, stop: () => admin.close().then(() => gateway.stop()) };
}
