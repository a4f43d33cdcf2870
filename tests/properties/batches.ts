import fc from 'fast-check';
import type { Batch } from '../../sdk/protocol/batch.js';

const text = fc.string({ unit: 'binary', maxLength: 8 });
const header = fc.record(
  {
    contentType: text,
    type: text,
    headers: fc.dictionary(text, text, { maxKeys: 2, noNullPrototype: true }),
  },
  { requiredKeys: ['contentType'], noNullPrototype: true },
);

/** Runs of messages that share one header object, as the SDK makes them. */
const messages = fc
  .array(fc.tuple(header, fc.array(fc.uint8Array({ maxLength: 20 }), { minLength: 1, maxLength: 4 })), {
    maxLength: 5,
  })
  .map((runs) => runs.flatMap(([shared, bodies]) => bodies.map((body) => ({ header: shared, body }))));

export const batch: fc.Arbitrary<Batch> = fc
  .record({ messages, sender: text, number: fc.nat(), sequence: fc.oneof(fc.constant(0), fc.nat()) })
  .map(({ messages, ...stamps }) => ({
    ...stamps,
    senderId: 1,
    sentAt: 0,
    stream: 'stream',
    headers: messages.map((message) => message.header),
    sizes: messages.map(({ body }) => body.length),
    bodies: Buffer.concat(messages.map(({ body }) => body)),
  }));
