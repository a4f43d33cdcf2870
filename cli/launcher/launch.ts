import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { lockDirectory } from './directory-lock.js';
import { find, findOrInstall, findOrInstallFromConda } from './install.js';
import type { LocalServer } from './local-server.js';
import { databaseUrlOf, makePlan, type Plan, savePlan } from './plan.js';
import { postgresDataVersion, preparePostgres } from './postgres.js';
import { postgresProgram, rabbitmqProgram } from './programs.js';
import { prepareEpmd, prepareNodes } from './rabbitmq.js';
import type { LaunchOptions, Servers } from './servers.js';

/**
 * Starts a private PostgreSQL and RabbitMQ on loopback, installing them first if need be. If it rejects,
 * nothing is left running; and if this process dies, the servers end with it.
 */
export async function startServers(options: LaunchOptions): Promise<Servers> {
  options.signal?.throwIfAborted();
  const directory = resolve(options.directory);
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const unlock = await lockDirectory(directory);
  try {
    const plan = await makePlan(directory, options.rabbitmqNodes ?? 1);
    const servers = (await tryContainers(plan, options)) ?? (await startLocally(directory, plan, options));
    let stopping: Promise<void> | undefined;
    return { ...servers, stop: () => (stopping ??= servers.stop().finally(unlock)) };
  } catch (error) {
    await unlock();
    throw error;
  }
}

async function tryContainers(plan: Plan, options: LaunchOptions): Promise<Servers | undefined> {
  const [node, ...otherNodes] = plan.rabbitmq.nodes;
  if (!options.allowContainers || options.rabbitmqFromConda || !node || otherNodes.length > 0)
    return undefined;
  if (find(rabbitmqProgram) !== undefined && find(postgresProgram()) !== undefined) return undefined;
  // Loaded only now, because testcontainers is a development dependency.
  const { dockerAnswers, startContainers } = await import('./containers.js');
  if (!(await dockerAnswers())) return undefined;
  options.report?.('Starting RabbitMQ and PostgreSQL in containers.');
  return startContainers(plan, node.amqp, options.signal);
}

async function startLocally(directory: string, plan: Plan, options: LaunchOptions): Promise<Servers> {
  const binaries = await findOrInstall(postgresProgram(await postgresDataVersion(directory)), options);
  const scripts = await chooseRabbitmq(plan, options);
  await savePlan(directory, { ...plan, rabbitmq: { ...plan.rabbitmq, scripts } });
  options.report?.('Starting RabbitMQ and PostgreSQL.');

  const epmd = prepareEpmd(directory, scripts, plan.rabbitmq);
  const rabbitmq = await prepareNodes(directory, scripts, plan.rabbitmq);
  const postgres = await preparePostgres(directory, binaries, plan.postgres, options.signal);
  const stop = async (): Promise<void> => {
    await Promise.all([postgres, ...rabbitmq].map((server) => server.stop()));
    await epmd.stop();
  };
  try {
    await epmd.start(options.signal);
    await startTogether([postgres, ...rabbitmq], options.signal);
    if (rabbitmq.length > 1) await rabbitmq[0]?.control('await_online_nodes', String(rabbitmq.length));
    options.signal?.throwIfAborted();
  } catch (error) {
    await stop();
    throw error;
  }
  const amqpUrl = rabbitmq.map((node) => node.amqpUrl).join(',');
  return { amqpUrl, databaseUrl: databaseUrlOf(plan.postgres), postgres, rabbitmq, stop };
}

/** Data stays with the RabbitMQ that made it, since another series may be unable to read it. */
async function chooseRabbitmq({ rabbitmq: { scripts } }: Plan, options: LaunchOptions): Promise<string> {
  if (scripts !== undefined && existsSync(join(scripts, 'rabbitmq-server'))) return scripts;
  return (options.rabbitmqFromConda ? findOrInstallFromConda : findOrInstall)(rabbitmqProgram, options);
}

/** A cluster's nodes wait for each other, so all start at once. The first failure interrupts the rest. */
async function startTogether(servers: LocalServer[], interruption?: AbortSignal): Promise<void> {
  const failure = new AbortController();
  const signal = interruption ? AbortSignal.any([interruption, failure.signal]) : failure.signal;
  await Promise.all(
    servers.map((server) => server.start(signal).catch((error: unknown) => failure.abort(error))),
  );
  signal.throwIfAborted();
}
