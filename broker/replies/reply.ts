import { forbidden } from '../../admin-service/registry/rights.js';
import type { Content } from '../../extensions/engine/content.js';
import type { Sent } from '../../sdk/protocol/api/messages.js';
import type { ReplyTerms } from '../../sdk/protocol/exchange.js';
import { onlyResultOf } from '../../sdk/protocol/results.js';
import type { Core } from '../core.js';
import type { Intake } from '../intake/intake.js';
import { destinationOf, notAnswerable } from './addressing.js';
import type { Answerables } from './received.js';

type Services = Core & { intake: Intake };

interface Kind {
  isError?: boolean;
  isInterim?: boolean;
}

/**
 * Replies in a member's name to the message with this id, which the member must have received.
 * A second, different reply to a request fails as `idempotency_conflict`, unless it is interim.
 */
export async function reply(
  services: Services,
  memberId: number,
  id: string,
  { header, body }: Content,
  kind: Kind = {},
): Promise<Sent> {
  const { intake, view } = services;
  const { channel, answerables, terms } = await prepareReply(services, memberId, id, kind);
  const contents = { headers: [{ ...header, reply: terms }], sizes: [body.length], bodies: body };
  return onlyResultOf(
    await intake.submit(view.member(memberId), view.channelNamed(channel), contents, { answerables }),
  );
}

/** All that intake needs of a reply but its content. Throws unless the member may give it. */
export async function prepareReply(
  { intake, view }: Services,
  memberId: number,
  id: string,
  { isError, isInterim }: Kind,
): Promise<{ channel: string; answerables: Answerables; terms: ReplyTerms }> {
  const answerables = await intake.received.find(memberId, [id]);
  const answered = answerables.get(id);
  if (!answered) throw forbidden(notAnswerable(view.member(memberId), id));
  const terms = { to: id, isError: isError || undefined, isInterim: isInterim || undefined };
  return { channel: destinationOf(view, answered, isError), answerables, terms };
}
