import { mkdir } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { bareEnvironment, runCommand } from './command.js';
import { LocalServer, type ServerDescription } from './local-server.js';
import { amqpUrlOf, type NodePorts, type Plan, serverUser } from './plan.js';
import { loopback } from './ports.js';
import { writePrivateFile } from './private-file.js';
import { executableFolders, findExecutable } from './programs.js';
import type { RabbitNode } from './servers.js';

type RabbitPlan = Plan['rabbitmq'];

/** For every Erlang process: the node, its helpers and rabbitmqctl. */
const erlangFlags = [
  '-start_epmd false', // One that Erlang started would be a daemon, and outlive us.
  '-kernel inet_dist_use_interface {127,0,0,1}',
  '+sbwt none +sbwtdcpu none +sbwtdio none', // Busy-waiting takes time from whatever shares the cores.
].join(' ');

export class LocalRabbitNode extends LocalServer implements RabbitNode {
  constructor(
    private readonly server: ServerDescription,
    private readonly controlScript: string,
    readonly amqpUrl: string,
  ) {
    super(server);
  }

  control(...args: string[]): Promise<string> {
    return runCommand({ ...this.server.command, file: this.controlScript, args });
  }
}

/** Erlang's port mapper, through which the nodes and rabbitmqctl find each other. */
export function prepareEpmd(directory: string, scripts: string, plan: RabbitPlan): LocalServer {
  const file = findExecutable('epmd', erlangFolders(scripts));
  if (file === undefined) throw new Error(`RabbitMQ is in ${scripts}, but Erlang's epmd is not on PATH.`);
  const args = ['-d', '-address', loopback, '-port', String(plan.epmdPort)];
  return new LocalServer({
    name: 'epmd',
    command: { file, args, cwd: directory, env: bareEnvironment() },
    logFile: join(directory, 'epmd.log'),
    readyLine: 'epmd running',
    stopSignal: 'SIGKILL',
  });
}

/** Writes each node's configuration, and returns the nodes, not yet started. */
export function prepareNodes(
  directory: string,
  scripts: string,
  plan: RabbitPlan,
): Promise<LocalRabbitNode[]> {
  return Promise.all(
    plan.nodes.map(async (ports, index) => {
      const home = join(directory, `rabbitmq-${index + 1}`);
      await mkdir(home, { recursive: true, mode: 0o700 });
      await writePrivateFile(join(home, '.erlang.cookie'), plan.cookie);
      await writePrivateFile(join(home, 'rabbitmq.conf'), configuration(plan, ports));
      await writePrivateFile(join(home, 'enabled_plugins'), '[].\n');
      const env = {
        ...nodeEnvironment(home),
        PATH: erlangFolders(scripts).join(delimiter),
        ERL_EPMD_PORT: String(plan.epmdPort),
        RABBITMQ_NODENAME: nodeName(index),
        RABBITMQ_DIST_PORT: String(ports.distribution),
      };
      const server: ServerDescription = {
        name: 'RabbitMQ',
        command: { file: join(scripts, 'rabbitmq-server'), args: [], cwd: home, env },
        logFile: `${home}.log`,
        readyLine: 'Server startup complete',
        stopSignal: 'SIGTERM',
      };
      return new LocalRabbitNode(server, join(scripts, 'rabbitmqctl'), amqpUrlOf(plan.password, ports.amqp));
    }),
  );
}

/** The Erlang installed with this RabbitMQ comes first. */
function erlangFolders(scripts: string): string[] {
  return [join(scripts, '../../../bin'), ...executableFolders()];
}

function nodeName(index: number): string {
  return `rabbit${index + 1}@localhost`;
}

/** Names every file, so that none of a system-wide RabbitMQ is read. */
function nodeEnvironment(home: string): NodeJS.ProcessEnv {
  return {
    ...bareEnvironment(),
    HOME: home,
    ERL_AFLAGS: erlangFlags,
    ERL_EPMD_ADDRESS: loopback,
    RABBITMQ_CONF_ENV_FILE: join(home, 'rabbitmq-env.conf'),
    RABBITMQ_CONFIG_FILE: join(home, 'rabbitmq.conf'),
    RABBITMQ_CONFIG_FILES: join(home, 'conf.d'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(home, 'advanced.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(home, 'enabled_plugins'),
    RABBITMQ_MNESIA_BASE: join(home, 'data'),
    RABBITMQ_LOG_BASE: home,
    RABBITMQ_LOGS: '-',
    // Makes the script become the Erlang process, instead of staying as a shell above it.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '-noinput',
  };
}

function configuration(plan: RabbitPlan, ports: NodePorts): string {
  const cluster = [
    // A killed node reads its whole write-ahead log again, which at the default 512 MB takes up to a minute.
    'raft.wal_max_size_bytes = 32000000',
    'cluster_formation.peer_discovery_backend = classic_config',
    ...plan.nodes.map(
      (_, index) => `cluster_formation.classic_config.nodes.${index + 1} = ${nodeName(index)}`,
    ),
  ];
  return [
    `listeners.tcp.1 = ${loopback}:${ports.amqp}`,
    `default_user = ${serverUser}`,
    `default_pass = ${plan.password}`,
    'log.console.use_colors = off',
    'log.connection.level = warning',
    ...(plan.nodes.length > 1 ? cluster : []),
    '',
  ].join('\n');
}
