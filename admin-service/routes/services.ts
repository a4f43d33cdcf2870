import type { Performer } from '../../extensions/task.js';
import type { Sql } from '../../platform/database.js';
import type { Chains } from '../extensions/chains.js';
import type { Registry } from '../registry/registry.js';
import type { RegistryView } from '../registry/view.js';
import type { Authenticator } from '../sessions/authenticator.js';
import type { VisitorLimit } from '../sessions/visitors.js';

export interface AdminServices {
  registry: Registry;
  view: RegistryView;
  authenticator: Authenticator;
  visitors: VisitorLimit;
  chains: Chains;
  workshop: Performer;
  sql: Sql;
}
