import { Endpoint } from '../../support/endpoint.js';
import { eventually } from '../../support/waiting.js';
import type { Tour } from '../documented-client.js';

export async function tourWebhooks({ call, params, scene: { sender, reader } }: Tour) {
  Object.assign(params, { member: 'reader', channel: 'tour-of-webhooks' });
  const endpoint = await new Endpoint().start();
  try {
    await call(sender, 'createChannel', { name: params.channel });
    await call(sender, 'changeSubscription', {});
    for (const suffix of ['', 'OfMailbox']) {
      await call(reader, `setWebhook${suffix}`, { url: endpoint.url });
      await call(reader, `setWebhook${suffix}`, { bearerToken: 'a-token' });
      await call(reader, `rotateWebhookSecret${suffix}`, {});
    }
    await sender.call('POST', `/v1/channels/${params.channel}/messages`, { body: 'for the webhook' });
    await eventually(async () => {
      if ((await call(reader, 'listWebhookAttempts')).items.length === 0) throw new Error('No attempt yet');
    });
    await call(reader, 'listWebhookAttemptsOfMailbox');
    for (const id of ['getWebhook', 'getWebhookOfMailbox', 'removeWebhook', 'removeWebhookOfMailbox'])
      await call(reader, id);
    await call(sender, 'destroyChannel');
  } finally {
    await endpoint.stop();
  }
}
