import { type Batch, messageId } from '../../sdk/protocol/batch.js';
import { answering, type Failure } from '../../sdk/protocol/exchange.js';
import type { Posting } from '../journal/notices.js';

/**
 * The gateway's error replies to the requests among some messages. A caller that has stopped waiting gets none,
 * and nor does one whose request is not with this reader to answer.
 */
export function unanswered(
  run: Pick<Batch, 'senderId' | 'stream' | 'number' | 'headers'>,
  failure: Failure,
  readerId?: number,
): Posting[] {
  return run.headers.flatMap((header, index): Posting[] => {
    const { request, marks } = header;
    if (!request || marks?.replayOf !== undefined) return [];
    if (readerId !== undefined && request.among?.includes(readerId) === false) return [];
    const { correlationId, reply } = answering(messageId(run, index), header);
    if (request.address && !reply.address) return [];
    // A reader that filters a request out has not failed at it; only a caller must know not to wait.
    if (failure.code === 'no_provider' && failure.recipient && !reply.address) return [];
    const notice = { type: 'quayside.message.unanswered', body: failure } as const;
    return [
      {
        to: { memberId: run.senderId },
        notice,
        labels: { correlationId, reply: { ...reply, isError: true } },
      },
    ];
  });
}

/** By the status in which a message has ended. */
export function failureCode(status: string): Failure['code'] {
  return codes[status] ?? 'undelivered';
}

const codes: Record<string, Failure['code'] | undefined> = {
  rejected: 'rejected',
  'dead-lettered': 'dead_lettered',
  expired: 'timeout',
  filtered: 'no_provider',
};
