import { forbidden } from '../../admin-service/registry/rights.js';
import type { Content } from '../../extensions/engine/content.js';
import type { Sent } from '../../sdk/protocol/api/messages.js';
import { onlyResultOf } from '../../sdk/protocol/results.js';
import type { Core } from '../core.js';
import type { Intake } from '../intake/intake.js';
import { destinationOf, notAnswerable } from './addressing.js';

/**
 * Replies in a member's name to the message with this id, which the member must have received.
 * A second, different reply to a request fails as `idempotency_conflict`, unless it is interim.
 */
export async function reply(
  { intake, view }: Core & { intake: Intake },
  memberId: number,
  id: string,
  { header, body }: Content,
  { isError, isInterim }: { isError?: boolean; isInterim?: boolean } = {},
): Promise<Sent> {
  const answerables = await intake.received.find(memberId, [id]);
  const answered = answerables.get(id);
  const sender = view.member(memberId);
  if (!answered) throw forbidden(notAnswerable(sender, id));
  const channel = view.channelNamed(destinationOf(view, answered, isError));
  const terms = { to: id, isError: isError || undefined, isInterim: isInterim || undefined };
  const contents = { headers: [{ ...header, reply: terms }], sizes: [body.length], bodies: body };
  return onlyResultOf(await intake.submit(sender, channel, contents, { answerables }));
}
