import { QuaysideError } from '../../../../sdk/protocol/errors.js';
import { ignore } from '../../../../sdk/protocol/waiting.js';
import { attachmentIds } from '../../../journal/entry.js';
import type { DoorServices } from '../../services.js';
import { receiptFor } from '../answers.js';
import type { Exchange, SoapAnswer } from '../exchange.js';
import { keptAnswer } from '../kept/answer.js';
import type { Arrival } from './arrivals.js';
import type { Desk } from './desk.js';
import { faultAbout, numberRollover, sequenceTerminated, unknownSequence } from './faults.js';
import { callerOf } from './replies.js';
import { acknowledgementOf, isOver } from './sequence.js';
import { acknowledges, actionOf, type Place, writeAcknowledgement, writePlace } from './vocabulary.js';

export const acknowledgementOnly: SoapAnswer = { action: actionOf('SequenceAcknowledgement') };

/** Stores a message of a sequence, passes on what no longer waits, and answers as the first time if it is a repeat. */
export async function takeMessage(
  services: DoorServices,
  desk: Desk,
  exchange: Exchange,
  place: Place,
): Promise<SoapAnswer> {
  const { identifier, number } = place;
  if (!Number.isSafeInteger(number)) throw numberRollover(identifier);
  const arrival = await arrivalOf(exchange, number);
  const { sequence, stored } = await desk.store(arrival);
  if (!stored.has(arrival)) await services.attachments.remove(attachmentIds([arrival.header]) ?? []);
  if (!sequence) throw unknownSequence(identifier);
  const acknowledgement = acknowledgementOf(sequence);
  exchange.answerHeaders.push(writeAcknowledgement(acknowledgement));
  if (isOver(sequence)) throw sequenceTerminated(identifier);
  if (!acknowledges(acknowledgement, place)) {
    if (sequence.state === 'open') return acknowledgementOnly;
    throw faultAbout(identifier, 'SequenceClosed', 'The sequence is closed, and takes no new messages');
  }

  const verdict = (await desk.forward(sequence).catch(ignore))?.get(number);
  const isTaken = verdict && !(verdict instanceof QuaysideError);
  if (isTaken && arrival.expects === 'nothing') return acknowledgementOnly;
  if (isTaken && arrival.expects === 'receipt' && !sequence.offeredId) return receiptFor(verdict);
  const { offeredId } = sequence;
  const answer = await keptAnswer(services, exchange, callerOf(identifier, number), (offeredNumber) => {
    if (offeredId)
      exchange.answerHeaders.push(
        writePlace(exchange.envelope.version, { identifier: offeredId, number: offeredNumber }),
      );
  });
  return answer ?? acknowledgementOnly;
}

async function arrivalOf(exchange: Exchange, number: number): Promise<Arrival> {
  const { expects, timeoutMs } = exchange;
  const { header, body } = await exchange.readMessage();
  return { number, header, body, timeoutMs, expects };
}
