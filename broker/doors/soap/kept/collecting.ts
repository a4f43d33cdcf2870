import { Call } from '../../../../sdk/protocol/call.js';
import { Caller } from '../../../../sdk/protocol/caller.js';
import { QuaysideError, unavailable } from '../../../../sdk/protocol/errors.js';
import { limits } from '../../../../sdk/protocol/limits.js';
import { mailboxName } from '../../../../sdk/protocol/text.js';
import { within } from '../../../../sdk/protocol/waiting.js';
import type { DoorServices } from '../../services.js';
import { type Ending, findReply, type KeptReply, type Requester, storeEnding } from './store.js';

/** How often a gateway that waits for a reply looks whether another has got it. */
const pollMs = 500;
/** A reply that came in time is still looked for this long, if nobody was collecting. */
const lastLookMs = 1000;

/** Waits until a message's ending is stored. Undefined if it has not passed intake, or none is kept for it. */
export async function awaitEnding(
  { database, deliveries, view }: DoorServices,
  requester: Requester,
  signal: AbortSignal,
): Promise<KeptReply | undefined> {
  let stored = await findReply(database, requester.caller);
  if (!stored || stored.ending) return stored;
  const leftMs = Math.max(lastLookMs, stored.deadline.getTime() - Date.now());
  const call = new Call('first', Math.min(leftMs, limits.timeoutMs));
  let isCollecting = true;
  const caller = new Caller(mailboxName(view.member(requester.memberId).name), async (collection) => {
    const own = { ...collection, caller: requester.caller };
    return isCollecting ? deliveries.collectReplies(requester.memberId, own) : [];
  });
  const address = caller.open(call);
  const ended = call.ended.then(() => true);
  try {
    while (stored && !stored.ending) {
      if (await within(pollMs, ended, () => false))
        await storeEnding(database, requester.caller, ...endingOf(call));
      else if (signal.aborted)
        throw unavailable('The wait for the reply was broken off; send the request again');
      stored = await findReply(database, requester.caller);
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
