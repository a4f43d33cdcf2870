import type { Caller } from '../../platform/http/route.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Enabled, Host } from '../built-in.js';
import type { ChannelFacts } from '../contract.js';
import { channelNamed, oversees } from '../vertical/access.js';
import { serviceKey, servicePrefix } from './rule-base.js';
import { boundsOf, type Settings } from './settings.js';

export const base = '/v1/channels/{channel}/router';

export function routerOn(host: Host, channel: ChannelFacts): Enabled<Settings> {
  const router = host.enabledOn(channel.id, 'router');
  if (!router) throw new QuaysideError('not_found', `"router" is not enabled on ${channel.name}`);
  return router as Enabled<Settings>;
}

/** A router as one caller sees it: a service sees only its own rules. */
export interface Outlook {
  router: Enabled<Settings>;
  only?: string;
}

export function outlookOf(host: Host, caller: Caller, name: string): Outlook {
  const channel = channelNamed(host, name);
  if (oversees(host, caller, channel)) return { router: routerOn(host, channel) };
  const router = host.enabledOn(channel.id, 'router') as Enabled<Settings> | undefined;
  if (router && boundsOf(router.settings).has(caller.name)) return { router, only: caller.name };
  throw new QuaysideError('forbidden', 'Only the owner, an admitted service or an administrator may do this');
}

export function loadAnnouncements(
  host: Host,
  { router, only }: Outlook,
  after: number,
  take: number,
): ReturnType<Host['listState']> {
  return host.listState(router, only === undefined ? servicePrefix : serviceKey(only), after, take);
}
