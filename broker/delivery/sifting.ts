import { type Filtering, filteringOf } from '../../admin-service/registry/filters.js';
import { forbidden } from '../../admin-service/registry/rights.js';
import type { Candidate, Verdict } from '../../extensions/filtering/sieve.js';
import { messageId } from '../../sdk/protocol/batch.js';
import { unavailable } from '../../sdk/protocol/errors.js';
import type { Core } from '../core.js';

/** Throws unless the reader's right is known to last. */
export function presentRules({ presence, view }: Core, readerId: number): Filtering | undefined {
  presence.requireFresh();
  const reader = view.reader(readerId);
  if (!reader) throw forbidden('The right to read this channel has ended');
  return filteringOf(view, reader);
}

/** Judges stored messages by a reader's rules, or by the owner's part of them, as they are when it returns. */
export async function siftStored(
  core: Core,
  { channelId, readerId }: { channelId: number; readerId: number },
  part: 'sieve' | 'imposed',
  messages: Candidate[],
): Promise<Verdict[]> {
  for (;;) {
    const rules = presentRules(core, readerId);
    if (!rules) return messages.map(() => ({}));
    const verdicts = await rules[part].sift(core.workshop, core.view.channel(channelId).name, messages);
    if (presentRules(core, readerId)?.key === rules.key) return verdicts;
  }
}

/** A message as a verdict leaves it, if at all. Throws if it could not be judged. */
export function shownBy<Stored extends Candidate>(
  verdict: Verdict | undefined,
  message: Stored,
): Stored | undefined {
  if (!verdict || 'refusedBy' in verdict) return undefined;
  if ('failure' in verdict) {
    const { batch, index } = message;
    throw unavailable(
      `The filter failed on message ${messageId(batch, index)}, at sequence ${batch.sequence + index}. ${verdict.failure}`,
    );
  }
  const { cut } = verdict;
  return cut ? { ...message, batch: cut, index: 0, body: cut.bodies } : message;
}
