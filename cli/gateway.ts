import { setMaxListeners } from 'node:events';
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { withConsole } from '../admin-service/console-files.js';
import { Chains } from '../admin-service/extensions/chains.js';
import { found } from '../admin-service/registry/founding.js';
import { openStore, Registry, registryTopic } from '../admin-service/registry/registry.js';
import { RegistryView } from '../admin-service/registry/view.js';
import { loadCompiled } from '../admin-service/resources/store.js';
import { adminRoutes } from '../admin-service/routes/index.js';
import { Authenticator } from '../admin-service/sessions/authenticator.js';
import { confineCallers } from '../admin-service/sessions/confinement.js';
import { Issuer } from '../admin-service/sessions/issuer.js';
import { VisitorLimit } from '../admin-service/sessions/visitors.js';
import { Rabbit } from '../broker/amqp/rabbit.js';
import { Attachments } from '../broker/attachments.js';
import { peerPath, Peers } from '../broker/cluster/peers.js';
import { Presence } from '../broker/cluster/presence.js';
import type { Core } from '../broker/core.js';
import { Deliveries } from '../broker/delivery/deliveries.js';
import { Poller } from '../broker/doors/atom/poller.js';
import { messageRoutes } from '../broker/doors/http/index.js';
import type { DoorServices } from '../broker/doors/services.js';
import { SequenceUpkeep } from '../broker/doors/soap/reliable/upkeep.js';
import { Sockets } from '../broker/doors/socket.js';
import { Couriers } from '../broker/doors/webhooks/couriers.js';
import { hostOf } from '../broker/extensions/surroundings.js';
import { Intake } from '../broker/intake/intake.js';
import { Lanes } from '../broker/interceptor/lanes.js';
import { pendingTopic } from '../broker/journal/pending.js';
import { trafficOf } from '../broker/traffic.js';
import { startCredentialUpkeep } from '../broker/upkeep/credentials.js';
import { transactionChores } from '../broker/transactions/chores.js';
import { Coordinator } from '../broker/transactions/coordinator.js';
import { startUpkeep } from '../broker/upkeep/upkeep.js';
import { withActionsRecorded } from '../extensions/audit/actions.js';
import type { Host } from '../extensions/built-in.js';
import { builtIns } from '../extensions/built-ins.js';
import { Repository } from '../extensions/repository.js';
import { Workshop } from '../extensions/workshop/workshop.js';
import { migrate } from '../migrations/index.js';
import { Database } from '../platform/database.js';
import { createApplication } from '../platform/http/application.js';
import { Listener } from '../platform/http/listener.js';
import { createLog, type Log } from '../platform/log.js';
import { listen } from '../platform/notifications.js';
import { Outbound } from '../platform/outbound/client.js';
import { Routine } from '../platform/routine.js';
import type { Settings } from '../platform/settings.js';
import { Teardown } from '../platform/teardown.js';
import { endOf, loadListenerContext, loadTrust } from '../platform/tls.js';
import { startTracing } from '../platform/tracing.js';
import { Vault } from '../platform/vault.js';
import { socketPath } from '../sdk/protocol/operations.js';
import { withStatusRoutes } from './status-routes.js';

const drainMs = 6000;

interface Administration {
  registry: Registry;
  host: Host;
}

export interface RunningGateway {
  url: string;
  /** Aborts, with the reason, if the database is restored under the gateway. It then delivers nothing more. */
  superseded: AbortSignal;
  /** Before `stop`: takes no new connections, and sends HTTP clients elsewhere without failing a request. */
  retire(): Promise<void>;
  /** Finishes what is under way, then lets go of everything. It can be called twice. */
  stop(): Promise<void>;
}

/** The one place where the parts are wired together. They stop in the reverse of the order in which they start. */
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

async function startListening(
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

async function startCore(
  settings: Settings,
  address: string,
  log: Log,
  teardown: Teardown,
): Promise<{ core: Core; registry: Registry }> {
  await migrate(settings.databaseUrl);
  const store = await openStore(settings.databaseUrl);
  teardown.add(() => store.destroy());
  const database = new Database(settings.databaseUrl, 16);
  teardown.add(() => database.close());
  const view = await RegistryView.load(store);
  const workshop = new Workshop({ loadResource: (pinned) => loadCompiled(database, pinned), log });
  teardown.add(() => workshop.close());
  const chains = new Chains(view, await Repository.load(settings.extensions, workshop, log));
  const rabbit = new Rabbit(settings.amqpUrls, view.state, log);
  teardown.add(() => rabbit.close());
  const presence = new Presence(settings.databaseUrl, address, view, rabbit, log);
  teardown.add(() => presence.stop());
  await presence.start();
  const registry = new Registry(store, trafficOf(chains), (version) => presence.untilInForce(version));
  await found(registry, settings.adminPassword);
  await view.refresh();

  const peers = new Peers(presence.self, settings.secretKey, log, await loadTrust(settings.caFile));
  teardown.add(() => peers.close());
  const outbound = new Outbound(settings.outboundAllow);
  teardown.add(() => outbound.close());
  const vault = new Vault(settings.secretKey);
  const core = { database, rabbit, view, presence, peers, chains, workshop, outbound, vault, log };
  return { core, registry };
}

async function startAuthenticating(
  { oidc, caFile }: Settings,
  core: Core,
  registry: Registry,
  listener: Listener,
  teardown: Teardown,
): Promise<Authenticator> {
  const issuer = oidc && new Issuer(oidc, await loadTrust(caFile), core.log);
  const authenticator = new Authenticator(registry, core.view, issuer);
  const certificateEnd = (): Date | undefined => listener.context && endOf(listener.context);
  teardown.add(startCredentialUpkeep(core, authenticator, certificateEnd));
  return authenticator;
}

function startMessagePath(
  settings: Settings,
  core: Core,
  host: Host,
  authenticator: Authenticator,
  teardown: Teardown,
): DoorServices {
  const lanes = new Lanes(core);
  const deliveries = new Deliveries(core, lanes);
  const intake = new Intake(core, lanes);
  const coordinator = new Coordinator(core, lanes, intake, deliveries);
  const routines = [
    ...startUpkeep(core, lanes, deliveries, [
      ...transactionChores(core, coordinator),
      ...builtIns.flatMap((extension) => extension.chores?.(host) ?? []),
    ]),
  ];
  const listening = new AbortController();
  const topics = { [registryTopic]: () => core.presence.wake(), [pendingTopic]: () => lanes.wake() };
  const listened = listen(settings.databaseUrl, topics, listening.signal);
  teardown.add(() => {
    listening.abort();
    intake.close();
    return Promise.all([
      listened,
      lanes.close(),
      deliveries.close(),
      ...routines.map((routine) => routine.stop()),
    ]);
  });
  const attachments = new Attachments(core.database, intake.allowances);
  return {
    ...core,
    intake,
    deliveries,
    coordinator,
    attachments,
    authenticator,
    visitors: new VisitorLimit(),
  };
}

function openDoors(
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
  const sockets = new Sockets(services);
  const couriers = new Couriers(services);
  const poller = new Poller(services);
  const sequences = new SequenceUpkeep(services);
  listener.serve(withConsole(application), { [socketPath]: sockets.door, [peerPath]: peers.door });
  teardown.add(() => {
    stopping.abort();
    return Promise.all([
      listener.drain(drainMs),
      sockets.close(drainMs),
      couriers.close(drainMs),
      poller.close(),
      sequences.close(),
    ]);
  }, drainMs + 1000);
}
