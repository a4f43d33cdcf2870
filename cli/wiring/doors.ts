import { setMaxListeners } from 'node:events';
import { withConsole } from '../../admin-service/console-files.js';
import type { Registry } from '../../admin-service/registry/registry.js';
import { adminRoutes } from '../../admin-service/routes/index.js';
import { confineCallers } from '../../admin-service/sessions/confinement.js';
import { peerPath } from '../../broker/cluster/peers.js';
import { Poller } from '../../broker/doors/atom/poller.js';
import { messageRoutes } from '../../broker/doors/http/index.js';
import type { DoorServices } from '../../broker/doors/services.js';
import { SoapUpkeep } from '../../broker/doors/soap/upkeep.js';
import { Sockets } from '../../broker/doors/socket.js';
import { Couriers } from '../../broker/doors/webhooks/couriers.js';
import { withActionsRecorded } from '../../extensions/audit/actions.js';
import type { Host } from '../../extensions/built-in.js';
import { builtIns } from '../../extensions/built-ins.js';
import { createApplication } from '../../platform/http/application.js';
import type { Listener } from '../../platform/http/listener.js';
import type { Settings } from '../../platform/settings.js';
import type { Teardown } from '../../platform/teardown.js';
import { socketPath } from '../../sdk/protocol/operations.js';
import { withStatusRoutes } from '../status-routes.js';

const drainMs = 6000;

interface Administration {
  registry: Registry;
  host: Host;
}

/** Lets members in. On the way out, what is under way gets `drainMs` to finish. */
export function openDoors(
  settings: Settings,
  listener: Listener,
  services: DoorServices,
  { registry, host }: Administration,
  teardown: Teardown,
): void {
  const { authenticator, database, log, peers } = services;

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const routes = withActionsRecorded(
    host,
    confineCallers([
      ...messageRoutes(services),
      ...adminRoutes({ ...services, registry, sql: database }),
      ...builtIns.flatMap((extension) => extension.routes?.(host) ?? []),
    ]),
  );
  const application = createApplication({
    routes: withStatusRoutes(services, stopping.signal, routes),
    authenticator,
    trustedProxies: settings.trustedProxies,
    stopping: stopping.signal,
    log,
  });
  listener.messages.adopt(application);
  const sockets = new Sockets(services);
  const couriers = new Couriers(services);
  const poller = new Poller(services);
  const soap = new SoapUpkeep(services);
  listener.serve(withConsole(application), { [socketPath]: sockets.door, [peerPath]: peers.door });
  teardown.add(() => {
    stopping.abort();
    return Promise.all([
      listener.drain(drainMs),
      sockets.close(drainMs),
      couriers.close(drainMs),
      poller.close(),
      soap.close(),
    ]);
  }, drainMs + 1000);
}
