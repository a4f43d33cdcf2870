import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type GatewayProcess, type Servers, startGatewayProcess } from '../../cli/launcher/index.js';
import { loopback } from '../../cli/launcher/ports.js';
import { startProxy, Wire } from './proxy.js';

export interface WiredGateway {
  name: string;
  process: GatewayProcess;
  wires: Record<'client' | 'RabbitMQ' | 'PostgreSQL', Wire[]>;
}

export interface Deployment {
  /** The balancer. */
  url: string;
  adminPassword: string;
  servers: Servers;
  gateways: WiredGateway[];
}

/** Two gateways behind a balancer, each with its own breakable wires to the servers. */
export async function deploy(servers: Servers, build: string, directory: string): Promise<Deployment> {
  const adminPassword = randomUUID();
  const secrets = { QUAYSIDE_ADMIN_PASSWORD: adminPassword, QUAYSIDE_SECRET_KEY: randomUUID() };
  const gateways: WiredGateway[] = [];
  for (const name of ['gateway-1', 'gateway-2']) {
    const nodes = await Promise.all(servers.rabbitmq.map(({ amqpUrl }) => interpose(amqpUrl)));
    const database = await interpose(servers.databaseUrl);
    const settings = {
      ...secrets,
      QUAYSIDE_AMQP_URL: nodes.map(({ url }) => url).join(','),
      QUAYSIDE_DATABASE_URL: database.url,
      QUAYSIDE_OUTBOUND_ALLOW: loopback,
    };
    const program = [join(build, 'cli/main.js')];
    const process = await startGatewayProcess(settings, join(directory, `${name}.log`), program);
    const wires = {
      client: [wireTo(process.url)],
      RabbitMQ: nodes.map(({ wire }) => wire),
      PostgreSQL: [database.wire],
    };
    gateways.push({ name, process, wires });
  }
  const port = await startProxy(gateways.flatMap(({ wires }) => wires.client));
  return { url: `http://${loopback}:${port}`, adminPassword, servers, gateways };
}

function wireTo(url: string): Wire {
  return new Wire(Number(new URL(url).port));
}

async function interpose(serverUrl: string): Promise<{ wire: Wire; url: string }> {
  const wire = wireTo(serverUrl);
  const url = new URL(serverUrl);
  url.port = String(await startProxy([wire]));
  return { wire, url: url.href };
}
