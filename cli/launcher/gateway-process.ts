import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { bareEnvironment } from './command.js';
import { LocalServer } from './local-server.js';
import { loopback, portChooser } from './ports.js';

const packageFolder = dirname(createRequire(import.meta.url).resolve('quayside/package.json'));
export const builtProgram = join(packageFolder, 'dist/cli/main.js');

export type GatewayProcess = LocalServer & { readonly url: string };

/** Runs the built `quayside serve` in a process of its own, on a port that it keeps across restarts. */
export async function startGatewayProcess(
  settings: Record<string, string>,
  logFile: string,
  program = [builtProgram],
): Promise<GatewayProcess> {
  const port = Number(settings.QUAYSIDE_PORT) || (await portChooser()());
  const env = { ...bareEnvironment(), ...settings, QUAYSIDE_PORT: String(port), QUAYSIDE_LOG_LEVEL: 'info' };
  const server = new LocalServer({
    name: 'The gateway',
    command: { file: process.execPath, args: [...program, 'serve'], env },
    logFile,
    readyLine: 'The gateway is listening',
    stopSignal: 'SIGTERM',
  });
  await server.start();
  return Object.assign(server, { url: `http://${loopback}:${port}` });
}
