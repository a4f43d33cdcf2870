import type { Route } from '../../platform/http/route.js';
import { channelRoutes } from './channels.js';
import { credentialRoutes } from './credentials.js';
import { deputyRoutes } from './deputies.js';
import { extensionRoutes } from './extensions.js';
import { memberRoutes } from './members.js';
import { policyRoutes } from './policy.js';
import { requestRoutes } from './requests.js';
import { resourceRoutes } from './resources.js';
import { keyRoutes } from './keys.js';
import { allianceRoutes } from './alliances.js';
import type { AdminServices } from './services.js';
import { sessionRoutes } from './sessions.js';
import { settingsTrialRoutes } from './settings-trial.js';
import { subscriptionRoutes } from './subscriptions.js';

export function adminRoutes(services: AdminServices): Route[] {
  const groups = [
    sessionRoutes,
    memberRoutes,
    credentialRoutes,
    policyRoutes,
    channelRoutes,
    deputyRoutes,
    subscriptionRoutes,
    requestRoutes,
    extensionRoutes,
    settingsTrialRoutes,
    allianceRoutes,
    keyRoutes,
    resourceRoutes,
  ];
  return groups.flatMap((routes) => routes(services));
}
