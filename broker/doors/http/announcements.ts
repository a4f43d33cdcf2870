import { route, type Route } from '../../../platform/http/route.js';
import { AnnouncementSent, FullAnnouncement } from '../../../sdk/protocol/api/router.js';
import { QuaysideError } from '../../../sdk/protocol/errors.js';
import { onlyResultOf } from '../../../sdk/protocol/results.js';
import type { DoorServices } from '../services.js';
import { OwnWebhook } from '../webhooks/own-webhook.js';

/**
 * The webhook is set here, by the caller's own authority, and never from the message: the control channel's owner
 * can read that and have it transformed, and could so have the service's whole mailbox posted to itself.
 */
export function announcementRoutes(services: DoorServices): Route[] {
  const { chains, intake, view } = services;
  return [
    route(
      {
        method: 'post',
        path: '/v1/channels/{channel}/announcements',
        operationId: 'announce',
        summary:
          "Announce one's rules on a router's control channel, and set or remove the webhook of one's mailbox",
        access: 'member',
        body: FullAnnouncement,
        responses: { 201: AnnouncementSent, 202: AnnouncementSent },
      },
      async ({ caller, params, body: { webhook: settings, ...announcement } }) => {
        const control = view.channelNamed(params.channel);
        intake.checkRight(view.member(caller.id), control);
        const { enablements } = chains.on(control.id);
        if (
          !enablements.some(
            ({ extension, channel }) => extension.name === 'router' && channel.id !== control.id,
          )
        )
          throw new QuaysideError('not_found', `${control.name} is not the control channel of a router`);
        const own = new OwnWebhook(services, caller);
        if (settings) await own.check(settings);

        const bodies = Buffer.from(
          JSON.stringify({ ...announcement, reach: settings ? 'webhook' : 'mailbox' }),
        );
        const contents = { headers: [{ contentType: 'application/json' }], sizes: [bodies.length], bodies };
        const sent = onlyResultOf(await intake.submit(view.member(caller.id), control, contents, {}));
        // Only now, since a rejection would take the place of the one answer that shows a generated secret.
        if (settings === null) await own.remove();
        const webhook = settings ? (await own.set(settings)).webhook : undefined;
        return { status: sent.status === 'published' ? 201 : 202, body: { ...sent, webhook } };
      },
    ),
  ];
}
