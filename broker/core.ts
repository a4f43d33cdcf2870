import type { Chains } from '../admin-service/extensions/chains.js';
import type { RegistryView } from '../admin-service/registry/view.js';
import type { Performer } from '../extensions/task.js';
import type { Database } from '../platform/database.js';
import type { Log } from '../platform/log.js';
import type { Outbound } from '../platform/outbound/client.js';
import type { Vault } from '../platform/vault.js';
import type { Rabbit } from './amqp/rabbit.js';
import type { Peers } from './cluster/peers.js';
import type { Presence } from './cluster/presence.js';

/** What every part of the message path stands on. */
export interface Core {
  database: Database;
  rabbit: Rabbit;
  view: RegistryView;
  presence: Presence;
  peers: Peers;
  chains: Chains;
  workshop: Performer;
  outbound: Outbound;
  vault: Vault;
  log: Log;
}
