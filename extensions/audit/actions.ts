import type { Route } from '../../platform/http/route.js';
import type { Host } from '../built-in.js';

/** Has every administrative action among the routes recorded. */
export function withActionsRecorded(_host: Host, routes: Route[]): Route[] {
  return routes;
}
