import type { Route } from '../../../platform/http/route.js';
import type { DoorServices } from '../services.js';

export const transactionRoutes: (services: DoorServices) => Route[] = () => [];
