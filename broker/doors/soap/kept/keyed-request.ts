import { hash } from 'node:crypto';
import { headerAt } from '../../../../sdk/protocol/batch.js';
import { hasCode, QuaysideError } from '../../../../sdk/protocol/errors.js';
import { findMessage } from '../../../journal/lookup.js';
import { submitLabelled } from '../../http/calling.js';
import type { Posting } from '../../http/submitting.js';
import type { DoorServices } from '../../services.js';
import type { Exchange, SoapAnswer } from '../exchange.js';
import { keptAnswer } from './answer.js';
import { requestProblem } from './store.js';

/** A request with an idempotency key is published once, and each time that it is sent gets what the first came to. */
export async function requestOnce(
  services: DoorServices,
  exchange: Exchange,
  posting: Omit<Posting, 'unwrap'>,
  key: string,
): Promise<SoapAnswer> {
  const { database, view } = services;
  const memberId = exchange.caller.id;
  const caller = hash('sha256', `${memberId} ${view.channelNamed(exchange.channel).id} ${key}`, 'base64url');
  let ownDeadline = 0;
  const { body: sent } = await submitLabelled(services, posting, () => {
    ownDeadline = Date.now() + exchange.timeoutMs;
    return { request: { address: { caller, call: 1, deadline: ownDeadline }, isKeyed: true } };
  }).catch((error: unknown) => {
    throw hasCode(error, 'rejected') ? QuaysideError.from(requestProblem(error)) : error;
  });

  const first = await findMessage(database, sent.id);
  const deadline = (first && headerAt(first.entry, first.index).request?.address?.deadline) ?? ownDeadline;
  if (deadline === ownDeadline || deadline > Date.now()) {
    await database.query(
      'INSERT INTO kept_replies (caller, member_id, deadline) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING',
      [caller, memberId, new Date(deadline)],
    );
  }
  const answer = await keptAnswer(services, exchange, caller);
  if (answer) return answer;
  const detail = `The request was sent before, as ${sent.id}, and its outcome is no longer kept. Any reply went to that caller, or else to the mailbox`;
  throw new QuaysideError('idempotency_conflict', detail, { id: sent.id });
}
