import type { Caller } from '../../platform/http/route.js';
import type { NewChannel, SubscriptionRequest } from '../../sdk/protocol/api/channels.js';
import type { Invitation } from '../../sdk/protocol/api/members.js';
import type { DecidedRequest, Request, RequestStatus } from '../../sdk/protocol/api/requests.js';
import { QuaysideError } from '../../sdk/protocol/errors.js';
import { createChannel } from './channels.js';
import { type Channel, Channels, type Member, Members, Requests, type StoredRequest } from './entities.js';
import { grant } from './grants.js';
import { register } from './members.js';
import { nameKey, visitorName } from './names.js';
import type { Change } from './registry.js';
import { forbidden, requireOrdinary, requireOwner } from './rights.js';
import { checkRight, findSubscription, startingRight } from './subscriptions.js';

type Wish = Pick<StoredRequest, 'kind' | 'subject' | 'details'> & Partial<StoredRequest>;

export function presentRequest(request: StoredRequest): Request {
  return {
    id: String(request.id),
    kind: request.kind,
    status: request.status,
    member: request.details.member,
    channel: request.details.channel?.name ?? null,
    right: request.details.right ?? null,
    note: request.note,
    reason: request.reason,
    askedAt: request.createdAt.toISOString(),
    decidedAt: request.decidedAt?.toISOString() ?? null,
  };
}

export async function askToRegister(
  change: Change,
  { name, note, passwordHash }: { name: string; note?: string; passwordHash?: string },
): Promise<Request> {
  await change.requireFreeName(Members, name);
  const wish: Wish = {
    kind: 'registration',
    subject: nameKey(name),
    details: { member: name, passwordHash },
    note,
  };
  return ask(change, wish, { channelId: (await change.channel(visitorName)).id });
}

export async function askForChannel(change: Change, member: Member, channel: NewChannel): Promise<Request> {
  await change.requireFreeName(Channels, channel.name);
  const details = { member: member.name, channel };
  const wish: Wish = { kind: 'channel', subject: nameKey(channel.name), requesterId: member.id, details };
  return ask(change, wish, { channelId: (await change.channel('administration')).id });
}

/** To subscribe, upgrade or degrade: the same request, for the right that the member would like to have. */
export async function askForRight(
  change: Change,
  member: Member,
  channel: Channel,
  { right = startingRight(channel, member.id), note }: SubscriptionRequest,
): Promise<Request> {
  requireOrdinary(channel);
  checkRight(channel, member.id, right);
  const present = await findSubscription(change, channel, member.id);
  if (present?.isDirect && present.right === right) {
    throw new QuaysideError('conflict', `${member.name} already has the right ${right} on ${channel.name}`);
  }
  const details = { member: member.name, channel: { name: channel.name }, right };
  const parties = { subject: `${channel.id} ${member.id}`, requesterId: member.id, channelId: channel.id };
  return ask(change, { kind: 'subscription', ...parties, details, note }, { memberId: channel.ownerId });
}

export async function decide(
  change: Change,
  caller: Caller,
  request: StoredRequest,
  decision: { status: 'approved' | 'rejected'; reason?: string; force?: boolean },
): Promise<DecidedRequest> {
  const channel = request.channelId
    ? await change.manager.findOneBy(Channels, { id: request.channelId })
    : null;
  if (channel) requireOwner(caller, channel);
  else if (!caller.isAdministrator) throw forbidden('Only an administrator decides this request');

  const body = await closeRequest(change, request, decision.status, decision.reason);
  const invitation =
    decision.status === 'approved' ? await fulfil(change, request, channel, decision.force) : undefined;
  if (request.requesterId) {
    await change.traffic.notify(
      change.sql,
      { memberId: request.requesterId },
      { type: 'quayside.request.decided', body },
    );
  }
  return { ...body, ...invitation };
}

export async function closeRequest(
  change: Change,
  request: StoredRequest,
  status: RequestStatus,
  reason: string | null = null,
): Promise<Request> {
  if (request.status !== 'pending')
    throw new QuaysideError('conflict', `The request was already ${request.status}`);
  const fields = {
    status,
    reason,
    decidedAt: new Date(),
    details: { ...request.details, passwordHash: undefined },
  };
  await change.manager.update(Requests, request.id, fields);
  return presentRequest({ ...request, ...fields });
}

async function ask(
  change: Change,
  wish: Wish,
  decider: { memberId: number } | { channelId: number },
): Promise<Request> {
  const open = await change.manager.findOneBy(Requests, {
    kind: wish.kind,
    subject: wish.subject,
    status: 'pending',
  });
  if (open)
    throw new QuaysideError('conflict', `Request ${open.id} for this is still waiting for a decision`);
  const fresh = { status: 'pending', reason: null, createdAt: new Date(), decidedAt: null } as const;
  const body = presentRequest(
    await change.manager.save(Requests, { ...wish, ...fresh, note: wish.note ?? null }),
  );
  await change.traffic.notify(change.sql, decider, { type: 'quayside.request.made', body });
  return body;
}

async function fulfil(
  change: Change,
  { requesterId, details }: StoredRequest,
  channel: Channel | null,
  force: boolean | undefined,
): Promise<Invitation | undefined> {
  if (requesterId === null) return (await register(change, details.member, details.passwordHash)).invitation;
  if (channel) await grant(change, channel, requesterId, { right: details.right }, force);
  else if (details.channel)
    await createChannel(change, await change.memberById(requesterId), details.channel);
  return undefined;
}
