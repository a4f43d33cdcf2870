import { bareEnvironment } from './command.js';
import { builtProgram } from './gateway-process.js';
import { LocalServer } from './local-server.js';

/** The built `quayside relay` as a process of its own, not yet started. */
export function relayProcess(
  settings: Record<string, string>,
  logFile: string,
  args: string[] = [],
): LocalServer {
  return new LocalServer({
    name: 'The relay',
    command: {
      file: process.execPath,
      args: [builtProgram, 'relay', ...args],
      env: { ...bareEnvironment(), ...settings },
    },
    logFile,
    readyLine: 'The relay is running',
    stopSignal: 'SIGTERM',
  });
}
