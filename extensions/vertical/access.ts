import type { Caller } from '../../platform/http/route.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Host } from '../built-in.js';
import type { ChannelFacts } from '../contract.js';

export function channelNamed({ directory }: Host, name: string): ChannelFacts {
  const channel = directory.channel(name);
  if (!channel) throw new QuaysideError('not_found', `There is no channel ${JSON.stringify(name)}`);
  return channel;
}

export function oversees({ directory }: Host, caller: Caller, channel: ChannelFacts): boolean {
  return caller.isAdministrator || directory.ownerIdOf(channel.id) === caller.id;
}

/** For its owner and administrators. */
export function overseenChannel(host: Host, caller: Caller, name: string): ChannelFacts {
  const channel = channelNamed(host, name);
  if (!oversees(host, caller, channel))
    throw new QuaysideError('forbidden', 'Only the owner or an administrator may do this');
  return channel;
}
