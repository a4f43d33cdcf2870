import type { Route } from '../../../platform/http/route.js';
import type { DoorServices } from '../services.js';

export function feedRoutes(_services: DoorServices): Route[] {
  return [];
}
