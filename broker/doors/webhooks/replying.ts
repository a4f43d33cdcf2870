import type { Envelope } from '../../../sdk/protocol/api/messages.js';
import { hasCode, isRetryable, messageOf, QuaysideError } from '../../../sdk/protocol/errors.js';
import { checkContentType } from '../../../sdk/protocol/header.js';
import { checkTrace } from '../../../sdk/protocol/trace.js';
import { ignore, pause } from '../../../sdk/protocol/waiting.js';
import { reply } from '../../replies/reply.js';
import type { DoorServices } from '../services.js';
import { errorReply, type Reply } from './answer.js';
import type { Result } from './exchange.js';

/** To give a reply up means calling the endpoint again, so an outage is first waited out for this long. */
const patienceMs = 60_000;

/** Sends the reply that a result holds, if any, and returns what then comes of the attempt. */
export async function passReplyOn(
  services: DoorServices,
  memberId: number,
  request: Envelope,
  result: Result,
  signal: AbortSignal,
): Promise<Result> {
  const send = async ({ contentType, body, isError, attached }: Reply): Promise<void> => {
    const header = {
      ...attached,
      contentType: checkContentType('Content-Type', contentType),
      ...checkTrace(request),
    };
    const deadline = performance.now() + patienceMs;
    for (;;) {
      try {
        await reply(services, memberId, request.id, { header, body }, { isError });
        return;
      } catch (error) {
        if (!isRetryable(error) || signal.aborted || performance.now() > deadline) throw error;
        await pause(Math.min(error.details.retryAfterMs ?? 1000, 5000), signal);
      }
    }
  };

  try {
    if (result.reply) await send(result.reply);
    return result;
  } catch (failure) {
    // An earlier attempt has replied, or the member has.
    if (hasCode(failure, 'idempotency_conflict')) return result;
    const isRefused = failure instanceof QuaysideError && !failure.retryable;
    const error = `The reply could not be sent: ${isRefused ? messageOf(failure) : 'it will be asked for again'}`;
    if (!isRefused) return { ...result, outcome: 'unavailable', error };
    await send(errorReply(error)).catch(ignore);
    return { ...result, error };
  }
}
