import { registryTopic } from '../../admin-service/registry/registry.js';
import type { Authenticator } from '../../admin-service/sessions/authenticator.js';
import { VisitorLimit } from '../../admin-service/sessions/visitors.js';
import { Attachments } from '../../broker/attachments.js';
import type { Core } from '../../broker/core.js';
import { Deliveries } from '../../broker/delivery/deliveries.js';
import type { DoorServices } from '../../broker/doors/services.js';
import { Intake } from '../../broker/intake/intake.js';
import { Lanes } from '../../broker/interceptor/lanes.js';
import { pendingTopic } from '../../broker/journal/pending.js';
import { transactionChores } from '../../broker/transactions/chores.js';
import { Coordinator } from '../../broker/transactions/coordinator.js';
import { startUpkeep } from '../../broker/upkeep/upkeep.js';
import type { Host } from '../../extensions/built-in.js';
import { builtIns } from '../../extensions/built-ins.js';
import { listen } from '../../platform/notifications.js';
import type { Settings } from '../../platform/settings.js';
import type { Teardown } from '../../platform/teardown.js';

/** Starts all that lies between the doors, and its upkeep. */
export function startMessagePath(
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
  const routines = startUpkeep(core, lanes, deliveries, [
    ...transactionChores(core, coordinator),
    ...builtIns.flatMap((extension) => extension.chores?.(host) ?? []),
  ]);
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
