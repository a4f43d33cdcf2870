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
  if (channel.endedAt || sender.endedAt || sender.role === 'auditor') return 'none';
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

/** Those who decide on a channel's held messages. */
export function moderatorsOf({ ownerId, deputyIds }: Pick<Channel, 'ownerId' | 'deputyIds'>): number[] {
  return [ownerId, ...deputyIds];
}

export function moderates(channel: Channel, memberId: number): boolean {
  return moderatorsOf(channel).includes(memberId);
}

/** For what would let a stolen key, certificate or token outlive its revocation. */
export function requirePassword({ credential }: Caller): void {
  if (credential) throw forbidden('This needs a login with a password, not a key, certificate or token');
}

/** For whatever gives a member a part in a channel or an alliance. */
export function requireParticipant({ name, role }: Member): void {
  if (role === 'auditor')
    throw new QuaysideError(
      'conflict',
      `${name} is an auditor, and so has no part in any channel or alliance`,
    );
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
