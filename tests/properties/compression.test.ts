import { randomBytes } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { Compressor, unpack } from '../../broker/amqp/compression.js';

const text = Buffer.from('<line><quantity>1</quantity></line>'.repeat(2000));

test('a parcel of text travels compressed, and comes back the same', () => {
  const { content, contentEncoding } = new Compressor().pack(text);
  expect(content.length).toBeLessThan(text.length / 2);
  expect(unpack({ content, contentEncoding }).equals(text)).toBe(true);
});

test('one that does not shrink travels as it is, and text is compressed again after a while', () => {
  const compressor = new Compressor();
  const noise = randomBytes(100_000);
  expect(compressor.pack(noise)).toEqual({ content: noise });
  const encodings = Array.from({ length: 100 }, () => compressor.pack(text).contentEncoding);
  expect([encodings[0], encodings.at(-1)]).toEqual([undefined, 'lz4']);
});
