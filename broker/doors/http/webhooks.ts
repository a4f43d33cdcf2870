import { type Caller, route, type Route } from '../../../platform/http/route.js';
import { loadPage } from '../../../platform/paging.js';
import { PageOf } from '../../../sdk/protocol/api/common.js';
import * as api from '../../../sdk/protocol/api/webhooks.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { mailboxName } from '../../../sdk/protocol/text.js';
import type { DoorServices } from '../services.js';
import { lastAttempt, listAttempts } from '../webhooks/attempts.js';
import { announceChange } from '../webhooks/couriers.js';
import { configure, rotate } from '../webhooks/endpoint.js';
import { generateSecret } from '../webhooks/signature.js';
import { changeWebhook, findWebhook, removeWebhook } from '../webhooks/store.js';

interface Source {
  readerId: number;
  channel: string;
}

/** A member manages only its own webhooks: whoever sets the URL gets the bodies. */
export function webhookRoutes(services: DoorServices): Route[] {
  const { database, deliveries, outbound, presence, view } = services;

  function sourceOf(caller: Caller, { channel = mailboxName(caller.name) }: { channel?: string }): Source {
    presence.requireFresh();
    const { readerId, channelId } = deliveries.readerOf(caller.id, channel);
    return { readerId, channel: view.channel(channelId).name };
  }

  async function describe(source: Source): Promise<api.Webhook> {
    const webhook = await findWebhook(database, source.readerId);
    if (!webhook) throw noWebhook(source);
    return {
      channel: source.channel,
      ...webhook.profile,
      failures: webhook.failures,
      failingSince: webhook.failingSince?.toISOString() ?? null,
      retryAt: webhook.retryAt?.toISOString() ?? null,
      lastAttempt: await lastAttempt(database, source.readerId),
    };
  }

  async function change(source: Source, how: Parameters<typeof changeWebhook>[2]): Promise<api.Webhook> {
    await changeWebhook(services, source.readerId, how);
    await announceChange(services, { readerId: source.readerId, isRemoval: false });
    return describe(source);
  }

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
        const generated = body.secret === undefined ? generateSecret() : undefined;
        let isNew = false as boolean;
        const webhook = await change(sourceOf(caller, params), (before) => {
          isNew = !before;
          return configure(outbound, before, isNew ? { secret: generated, ...body } : body);
        });
        return isNew
          ? { status: 201, body: { ...webhook, secret: generated } }
          : { status: 200, body: webhook };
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
      async ({ caller, params }) => ({ status: 200, body: await describe(sourceOf(caller, params)) }),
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
        const source = sourceOf(caller, params);
        if (!(await removeWebhook(database, source.readerId))) throw noWebhook(source);
        await announceChange(services, { readerId: source.readerId, isRemoval: true });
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
        const source = sourceOf(caller, params);
        const secret = body.secret ?? generateSecret();
        const webhook = await change(source, (before) => {
          if (!before) throw noWebhook(source);
          return rotate(before, { ...body, secret });
        });
        return { status: 200, body: body.secret === undefined ? { ...webhook, secret } : webhook };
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
        const source = sourceOf(caller, params);
        if (!(await findWebhook(database, source.readerId))) throw noWebhook(source);
        const load = (after: number, take: number): Promise<api.WebhookAttempt[]> =>
          listAttempts(database, source.readerId, { after, take, messageId: query.messageId });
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

function noWebhook({ channel }: Source): QuaysideError {
  return new QuaysideError('not_found', `You have no webhook for ${channel}`);
}
