import type { Description, Envelope } from './api/messages.js';
import { type Batch, headerAt, messageId } from './batch.js';
import type { Handout } from './operations.js';

export type Stamps = Omit<Batch, 'sizes' | 'bodies'>;

/** How a message appears to whoever may see it, wherever it is: held, delivered or dead-lettered. */
export function describeMessage(
  channel: string,
  batch: Omit<Stamps, 'sequence'>,
  index = 0,
  sentAt = new Date(batch.sentAt).toISOString(),
): Description {
  const header = headerAt(batch, index);
  const expiry = expiryOf(batch, index);
  const id = messageId(batch, index);
  const { request, reply } = header;
  return {
    id,
    channel,
    sender: batch.sender,
    sentAt,
    expiresAt: expiry === undefined ? null : new Date(expiry).toISOString(),
    type: header.type ?? null,
    correlationId: header.correlationId ?? null,
    orderingKey: header.orderingKey ?? null,
    headers: header.headers ? { ...header.headers } : {},
    contentType: header.contentType,
    attachments:
      header.attachments?.map(({ name, contentType, size, sha256 }, place) => {
        return { index: place, name, contentType, size, sha256 };
      }) ?? [],
    priority: header.priority,
    deliverAt: header.deliverAt,
    signature: header.signature,
    traceparent: header.traceparent,
    tracestate: header.tracestate,
    request: request && {
      id: request.id ?? id,
      synchronous: request.address !== undefined,
      replyTo: request.replyTo,
    },
    reply: reply && { to: reply.to, isError: reply.isError ?? false, isInterim: reply.isInterim ?? false },
    marks: header.marks,
  };
}

/** The messages that were handed to a receiver, each made only when it is asked for. */
export function* unpackHandout<Unpacked>(
  handout: Handout,
  batches: Batch[],
  make: (envelope: Envelope, body: Buffer) => Unpacked,
): Generator<Unpacked, undefined> {
  for (const batch of batches) {
    const sentAt = new Date(batch.sentAt).toISOString();
    for (let index = 0, offset = 0; index < batch.sizes.length; index++) {
      const envelope = describeMessage(handout.channel, batch, index, sentAt) as Envelope;
      envelope.sequence = batch.sequence + index;
      envelope.attempt = 1 + (handout.failures[envelope.sequence] ?? 0);
      envelope.redelivered = envelope.sequence <= handout.redeliveredThrough;
      envelope.redriven = batch.redrivenTo !== undefined;
      yield make(envelope, batch.bodies.subarray(offset, (offset += batch.sizes[index] ?? 0)));
    }
  }
}

export function expiryOf(batch: Pick<Batch, 'headers' | 'sentAt'>, index: number): number | undefined {
  const seconds = batch.headers[index]?.expiresInSeconds;
  const deadline = batch.headers[index]?.request?.address?.deadline;
  if (seconds === undefined) return deadline;
  return Math.min(batch.sentAt + Math.ceil(seconds * 1000), deadline ?? Infinity);
}
