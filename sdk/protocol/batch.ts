import type { Header } from './header.js';
import type { Range } from './ranges.js';

/** Consecutive messages. Their bodies lie end to end in one buffer, so moving them costs nothing per message. */
export interface Contents {
  /** One for each message. Neighbours with equal headers share one object, which travels once. */
  headers: Header[];
  sizes: number[];
  bodies: Buffer;
}

/** Consecutive messages from one sender to one channel, as intake stamped them. */
export interface Batch extends Contents {
  sender: string;
  senderId: number;
  sentAt: number;
  /** Names the sender's run of numbers; with `number`, it identifies a message for good. */
  stream: string;
  /** The first message's number in its stream. */
  number: number;
  /** The first message's place in the channel; 0 until the interceptor has numbered it. */
  sequence: number;
  /** The only reader that gets these messages, when they are redriven dead letters. */
  redrivenTo?: number;
}

export function sliceBatch<Sliced extends Contents & Pick<Batch, 'number' | 'sequence'>>(
  batch: Sliced,
  from: number,
  to = batch.sizes.length,
): Sliced {
  if (from === 0 && to === batch.sizes.length) return batch;
  const sizes = batch.sizes.slice(from, to);
  const start = sum(batch.sizes, from);
  return {
    ...batch,
    number: batch.number + from,
    sequence: batch.sequence && batch.sequence + from,
    headers: batch.headers.slice(from, to),
    sizes,
    bodies: batch.bodies.subarray(start, start + sum(sizes)),
  };
}

/** The messages of a numbered batch whose sequences are in a range that lies within the batch. */
export function sliceSequences(batch: Batch, [first, last]: Range): Batch {
  return sliceBatch(batch, first - batch.sequence, last - batch.sequence + 1);
}

export function sequencesOf(batch: Batch): Range {
  return [batch.sequence, batch.sequence + batch.sizes.length - 1];
}

export function messageId(batch: Pick<Batch, 'stream' | 'number' | 'headers'>, index = 0): string {
  return batch.headers[index]?.id ?? `${batch.stream}.${batch.number + index}`;
}

export function headerAt(contents: Pick<Contents, 'headers'>, index: number): Header {
  const header = contents.headers[index];
  if (!header) throw new RangeError(`The batch has no message ${index}`);
  return header;
}

/** About how many bytes a message's header adds to a parcel's index. */
export function headerWeight(header: Header): number {
  const fields = [
    header.type,
    header.correlationId,
    header.orderingKey,
    header.idempotencyKey,
    header.fingerprint,
    header.id,
    header.deliverAt,
    header.signature,
    header.traceparent,
    header.tracestate,
  ];
  let weight = 32 + header.contentType.length;
  for (const field of fields) weight += field ? 16 + field.length : 0;
  if (header.headers) weight += JSON.stringify(header.headers).length;
  if (header.attachments) weight += JSON.stringify(header.attachments).length;
  if (header.marks) weight += JSON.stringify(header.marks).length;
  const { request, reply } = header;
  if (request) weight += 160 + (request.replyTo ?? request.address?.caller ?? '').length;
  if (reply) weight += 160 + reply.to.length;
  return weight;
}

/** About how many bytes the messages take in a parcel. */
export function weightOf({ headers, bodies }: Contents): number {
  let weight = 128 + bodies.length + 4 * headers.length;
  let previous: Header | undefined;
  for (const header of headers) {
    if (header !== previous) weight += headerWeight(header);
    previous = header;
  }
  return weight;
}

export function sum(numbers: readonly number[], count = numbers.length): number {
  let total = 0;
  for (let index = 0; index < count; index++) total += numbers[index] ?? 0;
  return total;
}
