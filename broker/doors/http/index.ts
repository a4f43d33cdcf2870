import type { Route } from '../../../platform/http/route.js';
import type { DoorServices } from '../services.js';
import { announcementRoutes } from './announcements.js';
import { attachmentRoutes } from './attachments.js';
import { deadLetterRoutes } from './dead-letters.js';
import { dryRunRoutes } from './dry-run.js';
import { heldRoutes } from './held.js';
import { historyRoutes } from './history.js';
import { polledFeedRoutes } from './polled-feeds.js';
import { receivingRoutes } from './receiving.js';
import { replyRoutes } from './replies.js';
import { feedRoutes } from './feeds.js';
import { webhookRoutes } from './webhooks.js';
import { sendingRoutes } from './sending.js';
import { trackingRoutes } from './tracking.js';
import { transactionRoutes } from './transactions.js';
import { overviewRoutes } from './overview.js';
import { soapRoutes } from '../soap/routes.js';

export function messageRoutes(services: DoorServices): Route[] {
  const groups = [
    sendingRoutes,
    receivingRoutes,
    trackingRoutes,
    attachmentRoutes,
    heldRoutes,
    deadLetterRoutes,
    historyRoutes,
    dryRunRoutes,
    webhookRoutes,
    announcementRoutes,
    feedRoutes,
    polledFeedRoutes,
    replyRoutes,
    transactionRoutes,
    overviewRoutes,
    soapRoutes,
  ];
  return groups.flatMap((routes) => routes(services));
}
