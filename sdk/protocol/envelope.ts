import type { Envelope } from './api/messages.js';
import { type Batch, headerAt, messageId } from './batch.js';
import type { Handout } from './operations.js';

export type Stamps = Omit<Batch, 'sizes' | 'bodies'>;

/** How a message appears to whoever may see it, wherever it is: held, delivered or dead-lettered. */
export function describeMessage(
  channel: string,
  batch: Stamps,
  index = 0,
  sentAt = new Date(batch.sentAt).toISOString(),
): Omit<Envelope, 'attempt' | 'redelivered' | 'redriven' | 'sequence'> {
  const header = headerAt(batch, index);
  const expiry = expiryOf(batch, index);
  return {
    id: messageId(batch, index),
    channel,
    sender: batch.sender,
    sentAt,
    expiresAt: expiry === undefined ? null : new Date(expiry).toISOString(),
    type: header.type ?? null,
    correlationId: header.correlationId ?? null,
    orderingKey: header.orderingKey ?? null,
    headers: { ...header.headers },
    contentType: header.contentType,
    attachments: (header.attachments ?? []).map(({ name, contentType, size, sha256 }, place) => {
      return { index: place, name, contentType, size, sha256 };
    }),
  };
}

/** Calls back with each message of a batch that is being handed to a receiver. */
export function unpackHandout(
  handout: Handout,
  batch: Batch,
  onMessage: (envelope: Envelope, body: Buffer) => void,
): void {
  const sentAt = new Date(batch.sentAt).toISOString();
  let offset = 0;
  batch.sizes.forEach((size, index) => {
    const envelope = describeMessage(handout.channel, batch, index, sentAt) as Envelope;
    envelope.sequence = batch.sequence + index;
    envelope.attempt = 1 + (handout.failures[envelope.sequence] ?? 0);
    envelope.redelivered = envelope.sequence <= handout.redeliveredThrough;
    envelope.redriven = batch.redrivenTo !== undefined;
    onMessage(envelope, batch.bodies.subarray(offset, (offset += size)));
  });
}

export function expiryOf(batch: Pick<Batch, 'headers' | 'sentAt'>, index: number): number | undefined {
  const seconds = batch.headers[index]?.expiresInSeconds;
  return seconds === undefined ? undefined : batch.sentAt + Math.ceil(seconds * 1000);
}
