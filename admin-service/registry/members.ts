import { IsNull, MoreThan } from 'typeorm';
import { hashToken, randomToken } from '../../platform/tokens.js';
import type { Invitation, Role } from '../../sdk/protocol/api/members.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import { createPredefinedChannel, destroyChannel } from './channels.js';
import { revokeAll } from './credentials.js';
import { deputyships, dismiss } from './deputies.js';
import { Channels, type Member, Members, Requests, Sessions, Subscriptions } from './entities.js';
import { nameKey } from './names.js';
import { type Change, isRegistered } from './registry.js';
import { forbidden } from './rights.js';
import { stepDown } from './roles.js';
import { countUndelivered, refuseToDiscard, unsubscribe } from './subscriptions.js';

const invitationMs = 7 * 86_400_000;
const noInvitation = { invitationHash: null, invitationExpiresAt: null };

export async function addMember(
  change: Change,
  name: string,
  role: Member['role'],
  passwordHash: string | null = null,
): Promise<Member> {
  await change.requireFreeName(Members, name);
  const identity = { name: name.normalize(), key: nameKey(name), role };
  const member = await change.insert(Members, {
    ...identity,
    passwordHash,
    ...noInvitation,
    quotas: {},
    keys: [],
  });
  if (isRegistered(member))
    await createPredefinedChannel(change, member, 'mailbox', { name: mailboxName(member.name) });
  return member;
}

/** Registers a member, who is invited to choose a password unless one is given. */
export async function register(
  change: Change,
  name: string,
  passwordHash: string | undefined,
  role: Role = 'user',
): Promise<{ member: Member; invitation?: Invitation }> {
  const member = await addMember(change, name, role, passwordHash);
  return passwordHash ? { member } : { member, invitation: await invite(change, member) };
}

/** Replaces any earlier invitation. A password that the member has works until this one is accepted. */
export async function invite(change: Change, member: Member): Promise<Invitation> {
  const invitation = randomToken();
  const invitationExpiresAt = new Date(Date.now() + invitationMs);
  await change.update(Members, member, { invitationHash: hashToken(invitation), invitationExpiresAt });
  return { invitation, invitationExpiresAt: invitationExpiresAt.toISOString() };
}

export async function findInvited(manager: Change['manager'], invitation: string): Promise<Member> {
  const valid = { invitationHash: hashToken(invitation), invitationExpiresAt: MoreThan(new Date()) };
  const member = await manager.findOneBy(Members, valid);
  if (!member) throw forbidden('The invitation is unknown, used or expired');
  return member;
}

/** Also ends the member's sessions and credentials, since whoever knew the old password could make both. */
export async function setPassword(
  change: Change,
  member: Member,
  passwordHash: string | null,
  { keepCredentials = false } = {},
): Promise<void> {
  await change.update(Members, member, { passwordHash, ...noInvitation });
  await change.manager.delete(Sessions, { memberId: member.id });
  if (!keepCredentials) await revokeAll(change, member);
}

export async function unregister(
  change: Change,
  member: Member,
  force: boolean,
  by = member.name,
): Promise<void> {
  await stepDown(change, member, { by, force });
  await requireNoChannels(change, member);
  const subscriptions = await change.manager.findBy(Subscriptions, {
    memberId: member.id,
    endedAt: IsNull(),
  });
  if (!force) refuseToDiscard(await countUndelivered(change, subscriptions));

  const reason = 'The recipient was unregistered';
  for (const subscription of subscriptions) await unsubscribe(change, subscription, true, reason);
  await destroyChannel(change, await change.channel(mailboxName(member.name)), true, reason);
  for (const channel of await deputyships(change.manager, member)) await dismiss(change, channel, member);
  await setPassword(change, member, null);
  await change.update(Members, member, { endedAt: new Date() });
  const withdrawn = { status: 'withdrawn', decidedAt: new Date() } as const;
  await change.manager.update(Requests, { requesterId: member.id, status: 'pending' }, withdrawn);
}

async function requireNoChannels(change: Change, member: Member): Promise<void> {
  const owned = await change.manager.findBy(Channels, {
    ownerId: member.id,
    kind: 'ordinary',
    endedAt: IsNull(),
  });
  if (owned.length === 0) return;
  const names = owned.map(({ name }) => name).join(', ');
  throw new QuaysideError('conflict', `${member.name} still owns ${names}; hand over or destroy them first`);
}
