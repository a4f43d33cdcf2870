import { once } from 'node:events';
import { createLog } from '../platform/log.js';
import { readSettings } from '../platform/settings.js';
import { startGateway } from './gateway.js';
import { untilStopSignal } from './stop-signal.js';

export async function serve(): Promise<void> {
  const settings = readSettings(process.env);
  const log = createLog(settings.logLevel);
  const gateway = await startGateway(settings, log);
  const stop = untilStopSignal();
  log.info('The gateway is listening', { url: gateway.url });
  if (!gateway.superseded.aborted) await once(AbortSignal.any([stop, gateway.superseded]), 'abort');
  log.info('The gateway is draining');
  await gateway.retire();
  await gateway.stop();
  log.info('The gateway has stopped');
  gateway.superseded.throwIfAborted();
}
