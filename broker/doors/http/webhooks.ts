import { route, type Route } from '../../../platform/http/route.js';
import { loadPage } from '../../../platform/paging.js';
import { PageOf } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/webhooks.js';
import type { DoorServices } from '../services.js';
import { listAttempts } from '../webhooks/attempts.js';
import { OwnWebhook } from '../webhooks/own-webhook.js';

export function webhookRoutes(services: DoorServices): Route[] {
  const routesAt = (path: string, suffix: string): Route[] => [
    route(
      {
        method: 'put',
        path,
        operationId: `setWebhook${suffix}`,
        summary: "Have the caller's messages posted to a URL, or change how",
        access: 'member',
        body: api.WebhookSettings,
        responses: { 200: api.Webhook, 201: api.Webhook },
      },
      async ({ caller, params, body }) => {
        const { isNew, webhook } = await new OwnWebhook(services, caller, params).set(body);
        return { status: isNew ? 201 : 200, body: webhook };
      },
    ),
    route(
      {
        method: 'get',
        path,
        operationId: `getWebhook${suffix}`,
        summary: "Show the caller's webhook, without its secrets, and whether it is failing",
        access: 'member',
        responses: { 200: api.Webhook },
      },
      async ({ caller, params }) => ({
        status: 200,
        body: await new OwnWebhook(services, caller, params).describe(),
      }),
    ),
    route(
      {
        method: 'delete',
        path,
        operationId: `removeWebhook${suffix}`,
        summary: "Remove the caller's webhook and its attempts; the backlog stays",
        access: 'member',
        responses: { 204: 'nothing' },
      },
      async ({ caller, params }) => {
        const webhook = new OwnWebhook(services, caller, params);
        if (!(await webhook.remove())) throw webhook.absence;
        return { status: 204 };
      },
    ),
    route(
      {
        method: 'post',
        path: `${path}/secret`,
        operationId: `rotateWebhookSecret${suffix}`,
        summary: 'Sign with a new secret, and for a time with the old one too',
        access: 'member',
        body: api.SecretRotation,
        responses: { 200: api.Webhook },
      },
      async ({ caller, params, body }) => {
        return { status: 200, body: await new OwnWebhook(services, caller, params).rotateSecret(body) };
      },
    ),
    route(
      {
        method: 'get',
        path: `${path}/attempts`,
        operationId: `listWebhookAttempts${suffix}`,
        summary: "List the requests made to the caller's webhook, oldest first",
        access: 'member',
        query: api.AttemptSearch,
        responses: { 200: PageOf(api.WebhookAttempt) },
      },
      async ({ caller, params, query }) => {
        const { readerId } = await new OwnWebhook(services, caller, params).require();
        const load = (after: number, take: number): Promise<api.WebhookAttempt[]> =>
          listAttempts(services.database, readerId, { after, take, messageId: query.messageId });
        return {
          status: 200,
          body: await loadPage(
            query,
            load,
            ({ number }) => number,
            (attempt) => attempt,
          ),
        };
      },
    ),
  ];

  return [...routesAt('/v1/channels/{channel}/webhook', ''), ...routesAt('/v1/mailbox/webhook', 'OfMailbox')];
}
