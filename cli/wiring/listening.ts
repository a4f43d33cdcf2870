import { isIPv6 } from 'node:net';
import { Listener } from '../../platform/http/listener.js';
import type { Log } from '../../platform/log.js';
import { Routine } from '../../platform/routine.js';
import type { Settings } from '../../platform/settings.js';
import type { Teardown } from '../../platform/teardown.js';
import { loadListenerContext } from '../../platform/tls.js';

/** Opens the port first, so that the gateway knows its address. Requests wait until the doors are open. */
export async function startListening(
  { host, port: wish, tls }: Settings,
  log: Log,
  teardown: Teardown,
): Promise<{ listener: Listener; urlAt: (host: string) => string }> {
  const listener = new Listener(log, tls && (await loadListenerContext(tls)));
  const port = await listener.open(host, wish);
  teardown.add(() => listener.close());
  if (tls) {
    const reload = async (): Promise<void> => listener.renew(await loadListenerContext(tls));
    const reloading = new Routine('Reloading the TLS certificate', 2000, log, reload);
    teardown.add(() => reloading.stop());
  }
  const scheme = tls ? 'https' : 'http';
  return { listener, urlAt: (name) => `${scheme}://${isIPv6(name) ? `[${name}]` : name}:${port}` };
}
