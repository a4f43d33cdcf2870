import { mailboxName } from '../../sdk/protocol/text.js';
import type { Channel } from '../registry/entities.js';
import { requireOrdinary } from '../registry/rights.js';
import type { RegistryView } from '../registry/view.js';

/** Where the API has extensions: on a channel, or on a member, which means on its mailbox. */
export const hosts = [
  { base: '/v1/channels/{channel}', noun: 'Channel' },
  { base: '/v1/members/{name}', noun: 'Member' },
] as const;

export function hostChannel(
  view: RegistryView,
  { channel, name = '' }: { channel?: string; name?: string },
): Channel {
  if (channel === undefined) return view.channelNamed(mailboxName(name));
  const found = view.channelNamed(channel);
  requireOrdinary(found);
  return found;
}
