import { createDecipheriv, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decryptStream, encryptStream, plaintextSize } from '../../sdk/stream-cipher.js';
import { runs } from '../properties/seed.js';

const key = randomBytes(32);
const segment = 65_536;
const sealed = segment + 16;

async function* inPieces(bytes: Buffer, size = 50_000) {
  for (let offset = 0; offset < bytes.length; offset += size) yield bytes.subarray(offset, offset + size);
}

const encrypt = (bytes: Buffer, size?: number) => buffer(encryptStream(key, inPieces(bytes, size)));
const decrypt = (bytes: Buffer, size?: number) => buffer(decryptStream(key, inPieces(bytes, size)));

test('any bytes come back, however they are cut', () => {
  const sizes = fc
    .tuple(fc.nat(3), fc.integer({ min: -2, max: 2 }))
    .map(([whole, more]) => Math.max(0, whole * segment + more));
  const pieces = fc.integer({ min: 1000, max: 3 * segment });
  const property = fc.asyncProperty(sizes, pieces, pieces, async (size, writing, reading) => {
    const plaintext = randomBytes(size);
    const ciphertext = await encrypt(plaintext, writing);
    expect(plaintextSize(ciphertext.length)).toBe(size);
    expect((await decrypt(ciphertext, reading)).equals(plaintext)).toBe(true);
  });
  return fc.assert(property, runs(60));
});

test('a stream that was cut, reordered, extended or changed fails', async () => {
  const ciphertext = await encrypt(randomBytes(3 * segment));
  const [a, b, c] = [0, 1, 2].map((place) => ciphertext.subarray(place * sealed, (place + 1) * sealed));
  const changed = Buffer.from(b);
  changed[7] ^= 1;
  for (const parts of [
    [],
    [a],
    [a, b],
    [b, c],
    [b, a, c],
    [a, c],
    [a, b, c, c],
    [a, changed, c],
    [a, b, c.subarray(0, 9)],
  ])
    await expect(decrypt(Buffer.concat(parts))).rejects.toMatchObject({ code: 'corrupted' });
});

test('the layout is as documented', async () => {
  const last = (await encrypt(Buffer.concat([Buffer.alloc(segment), Buffer.from('end')]))).subarray(sealed);
  const decipher = createDecipheriv('aes-256-gcm', key, Buffer.from('000000000000000000000101', 'hex'));
  decipher.setAuthTag(last.subarray(-16));
  expect(String(Buffer.concat([decipher.update(last.subarray(0, -16)), decipher.final()]))).toBe('end');
});

test('neither direction reads far ahead of what it gives out', async () => {
  let read = 0;
  const endless = (async function* () {
    for (;;) yield Buffer.alloc(segment, ++read);
  })();
  await buffer(Readable.from(decryptStream(key, encryptStream(key, endless)), { highWaterMark: 1 }).take(10));
  expect(read).toBeLessThan(16);
});
