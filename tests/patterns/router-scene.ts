import type { Gateway } from '../../sdk/index.js';
import { collect } from '../faults/scene.js';
import { unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

export function useRouterScene() {
  const system = useSystem();

  /** A routed channel with its owner and a consumer, and a service for each of the given bounds. */
  async function routerWith(bounds: object[], settings = {}) {
    const stems = ['owner', 'consumer', ...bounds.map(() => 'service')];
    const [owner, consumer, ...services] = await Promise.all(stems.map((stem) => system.member(stem)));
    const [channel, control] = [unique('routed'), unique('control')];
    for (const name of [channel, control]) await owner.channels.create({ name, moderation: 'none' });
    await owner.subscriptions.set(channel, consumer.member, { right: 'write' });
    for (const { member } of [consumer, ...services])
      await owner.subscriptions.set(control, member, { right: 'write' });
    const admit = (given: (object | undefined)[]) => {
      const admitted = Object.fromEntries(given.map((bound, place) => [services[place].member, bound]));
      return owner.extensions.enable(channel, 'router', { control, services: admitted, ...settings });
    };
    await admit(bounds);

    /** Announces, and returns what then arrives in the service's mailbox. */
    async function start(service: Gateway, ...rules: Parameters<Gateway['router']['announce']>[1]['rules']) {
      const { id, status } = await service.router.announce(control, { rules });
      // On a busy machine the answer can come before the verdict.
      if (status === 'queued') await eventually(() => service.track(id));
      return collect(service, service.mailbox);
    }
    const send = (type: string | undefined, body: unknown = type ?? 'untyped', options = {}) =>
      consumer.send(channel, body, { type, ...options });
    return { owner, consumer, services, channel, control, admit, start, send };
  }
  return { system, routerWith };
}
