import type { Authenticator } from '../../admin-service/sessions/authenticator.js';
import type { VisitorLimit } from '../../admin-service/sessions/visitors.js';
import type { Attachments } from '../attachments.js';
import type { Core } from '../core.js';
import type { Deliveries } from '../delivery/deliveries.js';
import type { Intake } from '../intake/intake.js';
import type { Coordinator } from '../transactions/coordinator.js';

/** Doors only translate: they all call the one intake and the one delivery. */
export interface DoorServices extends Core {
  intake: Intake;
  deliveries: Deliveries;
  coordinator: Coordinator;
  attachments: Attachments;
  authenticator: Authenticator;
  visitors: VisitorLimit;
}
