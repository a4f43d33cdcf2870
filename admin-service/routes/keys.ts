import type { Route } from '../../platform/http/route.js';
import type { AdminServices } from './services.js';

export function keyRoutes(_services: AdminServices): Route[] {
  return [];
}
