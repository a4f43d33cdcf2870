import { Chains } from '../../admin-service/extensions/chains.js';
import { found } from '../../admin-service/registry/founding.js';
import { openStore, Registry } from '../../admin-service/registry/registry.js';
import { RegistryView } from '../../admin-service/registry/view.js';
import { loadCompiled } from '../../admin-service/resources/store.js';
import { Rabbit } from '../../broker/amqp/rabbit.js';
import { Peers } from '../../broker/cluster/peers.js';
import { Presence } from '../../broker/cluster/presence.js';
import type { Core } from '../../broker/core.js';
import { trafficOf } from '../../broker/traffic.js';
import { Repository } from '../../extensions/repository.js';
import { Workshop } from '../../extensions/workshop/workshop.js';
import { migrate } from '../../migrations/index.js';
import { Database } from '../../platform/database.js';
import type { Log } from '../../platform/log.js';
import { Outbound } from '../../platform/outbound/client.js';
import type { Settings } from '../../platform/settings.js';
import type { Teardown } from '../../platform/teardown.js';
import { loadTrust } from '../../platform/tls.js';
import { Vault } from '../../platform/vault.js';

/** Connects to both servers, and joins the other gateways. */
export async function startCore(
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
