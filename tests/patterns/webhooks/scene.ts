import type { Gateway, WebhookSettings } from '../../../sdk/index.js';
import { type Endpoint, useEndpoints } from '../../support/endpoint.js';
import { unique, useSystem } from '../../support/system.js';
import { all, eventually } from '../../support/waiting.js';

/** A system, and a way to get a channel whose reader has a webhook. */
export function useWebhooks() {
  const system = useSystem();
  const listen = useEndpoints();

  async function subscribed() {
    const [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
    const { name: channel } = await owner.channels.create({ name: unique('channel') });
    await owner.subscriptions.set(channel, reader.member);
    return { owner, reader, channel };
  }

  async function hooked(handle?: Endpoint['handle'], settings: WebhookSettings = {}) {
    const [scene, endpoint] = await Promise.all([subscribed(), listen(handle)]);
    const { secret } = await scene.reader.webhooks.set(scene.channel, { url: endpoint.url, ...settings });
    return { ...scene, endpoint, secret: secret! };
  }

  return { system, listen, subscribed, hooked };
}

/** Waits until at least so many have ended. */
export function attemptsOf(reader: Gateway, channel: string, count: number) {
  return eventually(async () => {
    const attempts = (await all(reader.webhooks.attempts(channel))).filter(
      ({ outcome }) => outcome !== 'pending',
    );
    if (attempts.length < count) throw new Error(`Only ${attempts.length} of ${count} attempts were made`);
    return attempts;
  });
}

export function untilDelivered(reader: Gateway, channel: string) {
  return eventually(async () => {
    const { messages } = (await reader.subscriptions.status(channel, reader.member)).backlog;
    if (messages > 0) throw new Error(`${messages} messages are undelivered`);
  });
}
