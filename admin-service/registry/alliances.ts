import { In, IsNull, Not } from 'typeorm';
import { allianceLimits, type NewAlliance } from '../../sdk/protocol/api/alliances.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { type Alliance, Alliances, Allies, type Member, Members, Sessions } from './entities.js';
import { announce, rightsOf, tell } from './alliance-news.js';
import { alliesOf, shareReading, unshareReading } from './grants.js';
import { addMember, unregister } from './members.js';
import { nameKey, notFound } from './names.js';
import type { Change } from './registry.js';
import { forbidden, requireParticipant, includesReading } from './rights.js';

export type NamedAlliance = Alliance & { name: string };

export async function findAlliance(manager: Change['manager'], name: string): Promise<NamedAlliance> {
  const member = await manager.findOneBy(Members, { key: nameKey(name), endedAt: IsNull() });
  const alliance = member && (await manager.findOneBy(Alliances, { memberId: member.id }));
  if (!alliance) throw notFound('alliance', name);
  return { ...alliance, name: member.name };
}

export async function foundAlliance(
  change: Change,
  founder: Member,
  { name, description = '' }: NewAlliance,
): Promise<NamedAlliance> {
  if ((await change.manager.countBy(Alliances, { founderId: founder.id })) >= allianceLimits.founded) {
    const detail = `${founder.name} has founded ${allianceLimits.founded} alliances; one must be dissolved first`;
    throw new QuaysideError('conflict', detail);
  }
  // Nobody approves the name, so it must not be a way to get the mail of a member that has gone.
  if (await change.manager.existsBy(Members, { key: nameKey(name), role: Not('alliance' as const) }))
    throw new QuaysideError('already_exists', `The name ${JSON.stringify(name)} is or was a member's`);
  const member = await addMember(change, name, 'alliance');
  await change.update(Members, member, { quotas: founder.quotas });
  const row = { memberId: member.id, founderId: founder.id, leaderId: founder.id, description };
  await change.manager.insert(Alliances, row);
  await change.manager.insert(Allies, { allianceId: member.id, memberId: founder.id, joinedAt: null });
  const alliance = { ...row, name: member.name };
  await join(change, alliance, founder);
  return alliance;
}

/** Does nothing if the member is invited already, or has joined. */
export async function inviteAlly(change: Change, alliance: NamedAlliance, member: Member): Promise<void> {
  requireParticipant(member);
  const allianceId = alliance.memberId;
  if (await change.manager.existsBy(Allies, { allianceId, memberId: member.id })) return;
  if ((await change.manager.countBy(Allies, { allianceId })) >= allianceLimits.allies) {
    const detail = `An alliance may have ${allianceLimits.allies} allies, counting those who are invited`;
    throw new QuaysideError('conflict', detail);
  }
  await change.manager.insert(Allies, { allianceId, memberId: member.id, joinedAt: null });
  const body = { alliance: alliance.name, by: (await change.memberById(alliance.leaderId)).name };
  await tell(change, [member.id], { type: 'quayside.alliance.invited', body });
}

export async function join(change: Change, alliance: NamedAlliance, member: Member): Promise<void> {
  const ally = await change.manager.findOneBy(Allies, { allianceId: alliance.memberId, memberId: member.id });
  if (!ally) throw forbidden(`${member.name} is not invited to ${alliance.name}`);
  if (ally.joinedAt) return;
  const others = await alliesOf(change, alliance.memberId);
  await change.manager.update(Allies, ally.id, { joinedAt: new Date() });
  // A gateway that learns of the member's sessions then knows the alliance too.
  await change.update(Members, member);
  for (const { subscription } of await rightsOf(change, alliance)) {
    if (includesReading(subscription.right)) await shareReading(change, subscription, [member.id]);
  }
  const body = { alliance: alliance.name, member: member.name };
  await tell(change, others, { type: 'quayside.alliance.joined', body });
  await announce(change, alliance);
}

/** Ends a membership or an invitation. The oldest ally succeeds a leader, and the last to leave dissolves it. */
export async function leave(
  change: Change,
  alliance: NamedAlliance,
  member: Member,
  { by, force }: { by: string; force: boolean },
): Promise<void> {
  const ally = await change.manager.findOneBy(Allies, { allianceId: alliance.memberId, memberId: member.id });
  if (!ally)
    throw new QuaysideError('not_found', `${member.name} is neither in ${alliance.name} nor invited`);
  const body = { alliance: alliance.name, member: member.name, by };
  if (!ally.joinedAt) {
    await change.manager.delete(Allies, ally.id);
    const told = by === member.name ? alliance.leaderId : member.id;
    return tell(change, [told], { type: 'quayside.alliance.invitation-ended', body });
  }
  const others = (await alliesOf(change, alliance.memberId)).filter((id) => id !== member.id);
  const leaderId = alliance.leaderId === member.id ? others[0] : alliance.leaderId;
  if (leaderId === undefined) return dissolve(change, alliance, { by, force });

  await release(change, alliance, [member.id], force);
  await change.manager.update(Alliances, alliance.memberId, { leaderId });
  const leader = (await change.memberById(leaderId)).name;
  const told = by === member.name ? others : [...others, member.id];
  await tell(change, told, { type: 'quayside.alliance.left', body: { ...body, leader } });
  await announce(change, alliance);
}

export async function leaveAll(change: Change, member: Member, force: boolean): Promise<void> {
  for (const { allianceId } of await change.manager.findBy(Allies, { memberId: member.id })) {
    const alliance = await findAlliance(change.manager, (await change.memberById(allianceId)).name);
    await leave(change, alliance, member, { by: member.name, force });
  }
}

export async function dissolve(
  change: Change,
  alliance: NamedAlliance,
  { by, force }: { by: string; force: boolean },
): Promise<void> {
  const allies = await change.manager.findBy(Allies, { allianceId: alliance.memberId });
  const memberIds = allies.map(({ memberId }) => memberId);
  await release(change, alliance, memberIds, force);
  await tell(change, memberIds, {
    type: 'quayside.alliance.dissolved',
    body: { alliance: alliance.name, by },
  });
  await announce(change, alliance);
  await unregister(change, await change.memberById(alliance.memberId), force);
  await change.manager.delete(Alliances, alliance.memberId);
}

/** Takes from members all that they have through the alliance: reading, and the sessions that act as it. */
async function release(
  change: Change,
  alliance: Alliance,
  memberIds: number[],
  force: boolean,
): Promise<void> {
  const shared = (await rightsOf(change, alliance)).map(({ subscription }) => subscription);
  await unshareReading(change, shared, memberIds, force);
  const theirs = { allianceId: alliance.memberId, memberId: In(memberIds) };
  await change.manager.delete(Allies, theirs);
  // Gateways check a member's sessions again once its row has changed.
  for (const member of await change.manager.findBy(Members, { id: In(memberIds) }))
    await change.update(Members, member);
  await change.manager.delete(Sessions, theirs);
}
