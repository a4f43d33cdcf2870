import type { Caller } from '../../platform/http/route.js';
import type { Right } from '../../sdk/protocol/api/channels.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import type { Channel, Member, Subscription } from './entities.js';

export function includesReading(right: Right): boolean {
  return right !== 'write';
}

/** Whether a member may send to a channel and, if so, whether the owner must approve each message. */
export function writeAccess(
  channel: Channel,
  sender: Member,
  subscription: Subscription | undefined,
): 'none' | 'moderated' | 'direct' {
  if (channel.endedAt || sender.endedAt) return 'none';
  if ((sender.role === 'visitor') !== (channel.kind === 'visitor')) return 'none';
  if (channel.kind !== 'ordinary' || channel.ownerId === sender.id) return 'direct';
  if (!subscription || subscription.right === 'read') return 'none';
  return channel.moderation === 'none' || subscription.moderation === 'none' ? 'direct' : 'moderated';
}

export function forbidden(detail: string): QuaysideError {
  return new QuaysideError('forbidden', detail);
}

export function requireOwner(caller: Caller, channel: Channel): void {
  if (channel.ownerId !== caller.id) throw forbidden(`Only the owner of ${channel.name} may do this`);
}

/** For what the given members may do, and administrators too. */
export function requireOneOf(caller: Caller, memberIds: number[], who: string): void {
  if (!caller.isAdministrator && !memberIds.includes(caller.id)) {
    throw forbidden(`Only ${who} or an administrator may do this`);
  }
}

export function requireOrdinary(channel: Channel): void {
  if (channel.kind !== 'ordinary')
    throw forbidden(`${channel.name} is pre-defined, so this cannot be changed`);
}
