import { hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { hostOf } from '../broker/extensions/surroundings.js';
import { createLog } from '../platform/log.js';
import type { Settings } from '../platform/settings.js';
import { Teardown } from '../platform/teardown.js';
import { startTracing } from '../platform/tracing.js';
import { startAuthenticating } from './wiring/authenticating.js';
import { startCore } from './wiring/core.js';
import { openDoors } from './wiring/doors.js';
import { startListening } from './wiring/listening.js';
import { startMessagePath } from './wiring/message-path.js';

export interface RunningGateway {
  url: string;
  /** Aborts, with the reason, if the database is restored under the gateway. It then delivers nothing more. */
  superseded: AbortSignal;
  /** Before `stop`: takes no new connections, and sends HTTP clients elsewhere without failing a request. */
  retire(): Promise<void>;
  /** Finishes what is under way, then lets go of everything. It can be called twice. */
  stop(): Promise<void>;
}

/** Starts the parts in `wiring/`. They stop in the reverse of the order in which they start. */
export async function startGateway(
  settings: Settings,
  log = createLog(settings.logLevel),
): Promise<RunningGateway> {
  // V8 counts passing buffers against a limit that it sets just above the small heap, and so would collect without pause.
  setFlagsFromString('--heap-growing-percent=150');
  const teardown = new Teardown(log);
  try {
    teardown.add(await startTracing(log));
    const { listener, urlAt } = await startListening(settings, log, teardown);
    const isWildcard = ['0.0.0.0', '::'].includes(settings.host);
    const address = settings.advertisedUrl ?? urlAt(isWildcard ? hostname() : settings.host);
    const { core, registry } = await startCore(settings, address, log, teardown);
    const host = hostOf(core, settings.secretKey);
    const authenticator = await startAuthenticating(settings, core, registry, listener, teardown);
    const services = startMessagePath(settings, core, host, authenticator, teardown);
    openDoors(settings, listener, services, { registry, host }, teardown);
    return {
      url: urlAt(settings.host),
      superseded: core.presence.continuity.broken,
      retire: () => listener.retire(),
      stop: () => teardown.run(),
    };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
