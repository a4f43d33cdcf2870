import { QuaysideError } from '../../../../sdk/protocol/errors.js';
import type { DoorServices } from '../../services.js';
import { checkStillAdmitted } from '../admission.js';
import { receiptFor, replyAnswer } from '../answers.js';
import type { Exchange, SoapAnswer } from '../exchange.js';
import { awaitEnding } from './collecting.js';
import { markPassedOn } from './store.js';

/**
 * Waits for what a message comes to, and answers with that or throws it. Undefined if nothing is kept for the message.
 * `onNumber` hears of the answer's number in an offered sequence.
 */
export async function keptAnswer(
  services: DoorServices,
  exchange: Exchange,
  caller: string,
  onNumber?: (number: number) => void,
): Promise<SoapAnswer | undefined> {
  const signal = exchange.signal();
  const requester = { memberId: exchange.caller.id, caller };
  const { ending, body, offeredNumber } = (await awaitEnding(services, requester, signal)) ?? {};
  if (!ending) return undefined;
  await checkStillAdmitted(services, exchange.caller);
  if (offeredNumber) onNumber?.(offeredNumber);
  if ('problem' in ending) throw QuaysideError.from(ending.problem);
  if ('receipt' in ending) return receiptFor(ending.receipt);
  const answer = await replyAnswer(services, exchange, { ...ending.reply, body: body ?? Buffer.alloc(0) });
  // A numbered reply is the source's only once it has acknowledged it.
  if (!offeredNumber && !signal.aborted) await markPassedOn(services.database, caller);
  return answer;
}
