import { OtherBody } from '../../../platform/http/route.js';
import type { ReceivedMessage } from '../../../sdk/protocol/api/messages.js';
import { eventBatch } from '../../../sdk/protocol/cloudevents.js';

/** Messages that were received in base64, as a batch of events that each have their receipt. */
export function receivedEvents(messages: ReceivedMessage[]): OtherBody {
  const events = messages.map((envelope) => ({
    envelope,
    body: Buffer.from(envelope.bodyBase64 ?? '', 'base64'),
    extra: { quaysidereceipt: envelope.receipt, quaysideleaseexpiry: envelope.leaseExpiresAt },
  }));
  return new OtherBody(eventBatch(events));
}
