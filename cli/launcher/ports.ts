import { randomInt } from 'node:crypto';
import getPort, { clearLockedPorts } from 'get-port';

export const loopback = '127.0.0.1';

/** Returns a function that gives distinct free ports, each the preferred one where possible. */
export function portChooser(): (preferred?: number) => Promise<number> {
  clearLockedPorts(); // Otherwise a restart within this process would find its own former ports reserved.
  return (preferred) => getPort({ host: loopback, port: candidates(preferred) });
}

/** Below the range given to outgoing connections, one of which could take a stopped server's port. */
function candidates(preferred?: number): number[] {
  const random = Array.from({ length: 50 }, () => randomInt(12_000, 32_000));
  return preferred === undefined ? random : [preferred, ...random];
}
