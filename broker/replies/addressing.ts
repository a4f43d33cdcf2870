import type { Channel, Member } from '../../admin-service/registry/entities.js';
import { writeAccess } from '../../admin-service/registry/rights.js';
import type { RegistryView } from '../../admin-service/registry/view.js';
import { answering, type ReplyTerms } from '../../sdk/protocol/exchange.js';
import type { Header } from '../../sdk/protocol/header.js';
import { mailboxName } from '../../sdk/protocol/text.js';
import type { Answerable, Answerables } from './received.js';

/** An error always goes to the requester, who would otherwise not hear of a reply channel that takes no replies. */
export function destinationOf(
  view: RegistryView,
  { senderId, request }: Answerable,
  isError = false,
): string {
  return (isError ? undefined : request?.replyTo) ?? mailboxName(view.member(senderId).name);
}

/** A requester that names a channel has others write there, so it must be able to do that itself. */
export function whyNotReplyChannel(
  view: RegistryView,
  requesterId: number,
  name: string,
): string | undefined {
  const channel = view.findChannel(name);
  const requester = view.member(requesterId);
  const access = channel && writeAccess(channel, requester, view.subscription(channel.id, requesterId));
  if (channel?.kind === 'ordinary' && access === 'direct') return undefined;
  return `Replies cannot go to ${name}: it is not a channel that ${requester.name} may write to without approval`;
}

export function notAnswerable(member: Pick<Member, 'name'>, id: string): string {
  return `${id} is not a request or reply that ${member.name} has received`;
}

/** Completes the header of a reply from what it answers, or marks it as one to reject. */
export function addressed(
  view: RegistryView,
  sender: Member,
  channel: Channel,
  header: Header,
  { to, copy = to, isError, isInterim }: ReplyTerms,
  answerables: Answerables | undefined,
): Header {
  const answered = answerables?.get(copy);
  const refusal = answered ? whyMisdirected(view, channel, answered, isError) : notAnswerable(sender, copy);
  if (!answered || refusal !== undefined)
    return { ...header, idempotencyKey: undefined, reply: { to, refusal } };
  const { correlationId, reply } = answering(copy, answered);
  // A provider that crashes before it has acknowledged a request answers it again, and this key lets only the first pass.
  const idempotencyKey = answered.request && !isInterim ? `\0reply ${copy}` : header.idempotencyKey;
  // A spread would cost more than the rest of this.
  return Object.assign(header, {
    correlationId,
    idempotencyKey,
    reply: Object.assign(reply, { isError, isInterim }),
  });
}

function whyMisdirected(
  view: RegistryView,
  channel: Channel,
  answered: Answerable,
  isError?: boolean,
): string | undefined {
  const destination = destinationOf(view, answered, isError);
  // Whoever has taken the name of a requester that was removed must not get its replies.
  if (view.member(answered.senderId).endedAt) return 'The requester is no longer a member';
  if (view.findChannel(destination)?.id !== channel.id) return `The reply must go to ${destination}`;
  return channel.kind === 'mailbox' ? undefined : whyNotReplyChannel(view, answered.senderId, destination);
}
