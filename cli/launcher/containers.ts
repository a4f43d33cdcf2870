import { setTimeout as delay } from 'node:timers/promises';
import { GenericContainer, getContainerRuntimeClient, type StartedTestContainer, Wait } from 'testcontainers';
import { amqpUrlOf, databaseUrlOf, type Plan, serverUser } from './plan.js';
import { loopback } from './ports.js';
import type { RabbitNode, ServerProcess, Servers } from './servers.js';

const startDeadlineMs = 180_000;

/** Publishes one port, on loopback only and under a fixed number, which a restart keeps. */
class LoopbackContainer extends GenericContainer {
  withLoopbackPort(container: number, host: number): this {
    this.withExposedPorts({ container, host });
    this.hostConfig.PortBindings = { [`${container}/tcp`]: [{ HostIp: loopback, HostPort: String(host) }] };
    return this;
  }
}

/** An engine on another host does not count: its loopback is not ours. */
export async function dockerAnswers(): Promise<boolean> {
  try {
    const { info } = await getContainerRuntimeClient();
    return ['localhost', loopback].includes(info.containerRuntime.host);
  } catch {
    return false;
  }
}

/** If this process dies, testcontainers' own reaper removes the containers. */
export async function startContainers(plan: Plan, amqpPort: number, signal?: AbortSignal): Promise<Servers> {
  const started: StartedTestContainer[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(started.splice(0).map((container) => container.stop()));
  };
  const start = async (container: GenericContainer): Promise<StartedTestContainer> => {
    const running = await container.withStartupTimeout(startDeadlineMs).start();
    started.push(running);
    signal?.throwIfAborted();
    return running;
  };
  try {
    const database = await start(postgresContainer(plan.postgres));
    const broker = await start(rabbitmqContainer(plan.rabbitmq.password, amqpPort));
    const amqpUrl = amqpUrlOf(plan.rabbitmq.password, amqpPort);
    const node: RabbitNode = {
      ...(await processOf(broker, ['rabbitmqctl', 'await_startup'], 'rabbitmq')),
      amqpUrl,
      control: (...args) => execute(broker, ['rabbitmqctl', ...args], 'rabbitmq'),
    };
    const postgres = await processOf(database, ['pg_isready', '--host', loopback], 'postgres');
    return { amqpUrl, databaseUrl: databaseUrlOf(plan.postgres), postgres, rabbitmq: [node], stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function postgresContainer({ password, port }: Plan['postgres']): GenericContainer {
  // The image starts the server twice: once to initialise it, and then for good.
  return new LoopbackContainer('postgres:17')
    .withLoopbackPort(5432, port)
    .withEnvironment({ POSTGRES_USER: serverUser, POSTGRES_PASSWORD: password })
    .withCommand(['postgres', '-c', 'max_connections=300', '-c', 'max_prepared_transactions=50'])
    .withWaitStrategy(Wait.forLogMessage('database system is ready to accept connections', 2));
}

function rabbitmqContainer(password: string, port: number): GenericContainer {
  return new LoopbackContainer('rabbitmq:4')
    .withLoopbackPort(5672, port)
    .withEnvironment({ RABBITMQ_DEFAULT_USER: serverUser, RABBITMQ_DEFAULT_PASS: password })
    .withWaitStrategy(Wait.forLogMessage('Server startup complete'));
}

async function execute(container: StartedTestContainer, command: string[], user: string): Promise<string> {
  const { exitCode, stdout, output } = await container.exec(command, { user });
  if (exitCode !== 0) throw new Error(`${command.join(' ')} failed (exit code ${exitCode}):\n${output}`);
  return stdout;
}

async function processOf(
  started: StartedTestContainer,
  probe: string[],
  user: string,
): Promise<ServerProcess> {
  const container = (await getContainerRuntimeClient()).container.getById(started.getId());
  const state = async (): Promise<{ Running: boolean; Paused: boolean }> => (await container.inspect()).State;
  const thaw = async (): Promise<void> => {
    if ((await state()).Paused) await container.unpause();
  };
  return {
    thaw,
    async start() {
      if (!(await state()).Running) await container.start();
      await untilSucceeds(() => execute(started, probe, user));
    },
    async stop() {
      await thaw();
      if ((await state()).Running) await container.stop({ t: 20 });
    },
    async kill() {
      if ((await state()).Running) await container.kill();
      await container.wait();
    },
    async freeze() {
      const { Running, Paused } = await state();
      if (Running && !Paused) await container.pause();
    },
  };
}

async function untilSucceeds(attempt: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + startDeadlineMs;
  for (;;) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await delay(250);
    }
  }
}
