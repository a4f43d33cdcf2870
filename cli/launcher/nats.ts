import { mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { bareEnvironment } from './command.js';
import { findOrInstall } from './install.js';
import { LocalServer } from './local-server.js';
import { loopback, portChooser } from './ports.js';
import { generateSecret, writePrivateFile } from './private-file.js';
import { natsProgram } from './programs.js';
import type { LaunchOptions } from './servers.js';

export interface NatsServer {
  readonly address: string;
  readonly token: string;
  stop(): Promise<void>;
}

/** A private NATS with JetStream, which the benchmark measures beside Quayside. */
export async function startNats(
  options: Pick<LaunchOptions, 'directory' | 'report' | 'signal'>,
): Promise<NatsServer> {
  const file = join(await findOrInstall(natsProgram, options), 'nats-server');
  const home = resolve(options.directory, 'nats');
  const address = `${loopback}:${await portChooser()()}`;
  const token = generateSecret();
  await mkdir(home, { recursive: true, mode: 0o700 });
  const configuration = [
    `listen: "${address}"`,
    `authorization { token: "${token}" }`,
    'jetstream { store_dir: "data" }',
  ];
  await writePrivateFile(join(home, 'nats.conf'), `${configuration.join('\n')}\n`);
  const server = new LocalServer({
    name: 'NATS',
    command: { file, args: ['--config', 'nats.conf'], cwd: home, env: bareEnvironment() },
    logFile: `${home}.log`,
    readyLine: 'Server is ready',
    stopSignal: 'SIGINT',
  });
  await server.start(options.signal);
  return { address, token, stop: () => server.stop() };
}
