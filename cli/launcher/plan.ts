import { join } from 'node:path';
import { portChooser } from './ports.js';
import { generateSecret, readJsonIfPresent, writePrivateFile } from './private-file.js';

export interface NodePorts {
  amqp: number;
  distribution: number;
}

/** What a directory remembers between launches. */
export interface Plan {
  postgres: { password: string; port: number };
  rabbitmq: { password: string; cookie: string; epmdPort: number; nodes: NodePorts[]; scripts?: string };
}

export const serverUser = 'quayside';

const planFile = 'servers.json';

/** The directory's earlier plan with any port that is now taken replaced, or else a new plan. */
export async function makePlan(directory: string, nodeCount: number): Promise<Plan> {
  if (!Number.isInteger(nodeCount) || nodeCount < 1) {
    throw new Error(`The number of RabbitMQ nodes must be a whole number from 1, not ${nodeCount}.`);
  }
  const earlier = await readJsonIfPresent<Plan>(join(directory, planFile));
  const earlierNodes = earlier?.rabbitmq.nodes;
  if (earlierNodes && earlierNodes.length !== nodeCount) {
    throw new Error(`${directory} was made for ${earlierNodes.length} RabbitMQ node(s), not ${nodeCount}.`);
  }
  const choosePort = portChooser();
  const nodes: NodePorts[] = [];
  for (let index = 0; index < nodeCount; index++) {
    nodes.push({
      amqp: await choosePort(earlierNodes?.[index]?.amqp),
      distribution: await choosePort(earlierNodes?.[index]?.distribution),
    });
  }
  return {
    postgres: {
      password: earlier?.postgres.password ?? generateSecret(),
      port: await choosePort(earlier?.postgres.port),
    },
    rabbitmq: {
      password: earlier?.rabbitmq.password ?? generateSecret(),
      cookie: earlier?.rabbitmq.cookie ?? generateSecret(),
      epmdPort: await choosePort(earlier?.rabbitmq.epmdPort),
      nodes,
      scripts: earlier?.rabbitmq.scripts,
    },
  };
}

export async function savePlan(directory: string, plan: Plan): Promise<void> {
  await writePrivateFile(join(directory, planFile), `${JSON.stringify(plan, undefined, 2)}\n`);
}

export function amqpUrlOf(password: string, port: number): string {
  return `amqp://${serverUser}:${password}@127.0.0.1:${port}`;
}

/** The explicit sslmode overrides any PGSSLMODE that the client has inherited. */
export function databaseUrlOf({ password, port }: Plan['postgres']): string {
  return `postgres://${serverUser}:${password}@127.0.0.1:${port}/postgres?sslmode=disable`;
}
