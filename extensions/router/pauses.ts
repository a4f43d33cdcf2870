/* A service whose conditions overrun their limits is left out for a while, since every message waits for them. */
import type { RouterNotices } from '../../sdk/protocol/api/router.js';
import type { Context } from '../contract.js';
import { later } from '../vertical/settings.js';

const key = 'pauses';
const pauseSeconds = 60;

type Pause = [service: string, until: number];

export function pausesOf({ state, now }: Context<unknown>): Map<string, number> {
  const stored = (state.get(key) as Pause[] | undefined) ?? [];
  return new Map(stored.filter(([, until]) => until > now));
}

/** Takes the reason for each service. */
export function pause(context: Context<unknown>, overruns: Map<string, string>): void {
  if (overruns.size === 0) return;
  const pauses = pausesOf(context);
  const until = later(context.now, pauseSeconds);
  for (const [service, reason] of overruns) {
    pauses.set(service, until);
    const notice: RouterNotices['quayside.router.paused'] = {
      channel: context.channel,
      service,
      until: new Date(until).toISOString(),
      reason,
    };
    for (const member of new Set([service, context.owner])) context.notify(member, 'paused', notice);
  }
  context.state.set(key, [...pauses]);
}

export function resume(context: Context<unknown>, service: string): void {
  const pauses = pausesOf(context);
  if (pauses.delete(service)) context.state.set(key, [...pauses]);
}
