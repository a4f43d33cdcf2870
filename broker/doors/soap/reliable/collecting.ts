import { Call } from '../../../../sdk/protocol/call.js';
import { Caller } from '../../../../sdk/protocol/caller.js';
import { QuaysideError, unavailable } from '../../../../sdk/protocol/errors.js';
import { limits } from '../../../../sdk/protocol/limits.js';
import { mailboxName } from '../../../../sdk/protocol/text.js';
import { within } from '../../../../sdk/protocol/waiting.js';
import type { DoorServices } from '../../services.js';
import { type Ending, findReply, storeEnding, type StoredReply } from './replies.js';
import type { Sequence } from './sequence.js';

/** How often a gateway that waits for a reply looks whether another has got it. */
const pollMs = 500;
/** A reply that came in time is still looked for this long, if nobody was collecting. */
const lastLookMs = 1000;

/** Each request has a caller of its own, whose name any gateway can work out. */
export function callerOf(id: string, number: number): string {
  return `${id} ${number}`;
}

/** Waits until a message's ending is stored. Undefined if it has not passed intake, or none is kept for it. */
export async function awaitEnding(
  { database, deliveries, view }: DoorServices,
  sequence: Sequence,
  number: number,
  signal: AbortSignal,
): Promise<StoredReply | undefined> {
  let stored = await findReply(database, sequence, number);
  if (!stored || stored.ending) return stored;
  const leftMs = Math.max(lastLookMs, stored.deadline.getTime() - Date.now());
  const call = new Call('first', Math.min(leftMs, limits.timeoutMs));
  let isCollecting = true;
  const caller = new Caller(mailboxName(view.member(sequence.memberId).name), async (collection) => {
    const own = { ...collection, caller: callerOf(sequence.id, number) };
    return isCollecting ? deliveries.collectReplies(sequence.memberId, own) : [];
  });
  const address = caller.open(call);
  const ended = call.ended.then(() => true);
  try {
    while (stored && !stored.ending) {
      if (await within(pollMs, ended, () => false))
        await storeEnding(database, sequence, number, ...endingOf(call));
      else if (signal.aborted)
        throw unavailable('The wait for the reply was broken off; send the request again');
      stored = await findReply(database, sequence, number);
    }
    return stored;
  } finally {
    const ending = stored?.ending;
    // Until an ending is stored, a reply must stay where the next gateway to look will find it.
    isCollecting = ending !== null;
    const storedId = ending && 'reply' in ending ? ending.reply.id : undefined;
    call.end();
    caller.close(address, storedId === call.replies[0]?.id ? 'taken' : 'declined');
  }
}

function endingOf(call: Call): [Ending, Buffer?] {
  try {
    const { body, ...reply } = call.firstReply();
    return [{ reply }, body];
  } catch (error) {
    if (!(error instanceof QuaysideError)) throw error;
    return [{ problem: error.toProblem() }];
  }
}
