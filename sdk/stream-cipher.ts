/*
 * An attachment is encrypted in segments of 64 KiB with AES-256-GCM, under a key that serves for nothing else.
 * A segment's nonce holds its number and whether it is the last, so none can be moved, dropped or added unnoticed.
 */
import { createCipheriv, createDecipheriv } from 'node:crypto';
import { QuaysideError } from './protocol/errors.js';
import { KiB } from './protocol/limits.js';

const segmentBytes = 64 * KiB;
const tagBytes = 16;

type Chunks = AsyncIterable<Uint8Array>;

export async function* encryptStream(key: Uint8Array, plaintext: Chunks): AsyncGenerator<Uint8Array> {
  for await (const { bytes, nonce } of segmentsOf(plaintext, segmentBytes)) {
    const cipher = createCipheriv('aes-256-gcm', key, nonce);
    yield Buffer.concat([cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  }
}

/** Gives out only what has been authenticated, and fails rather than ends if the rest is not. */
export async function* decryptStream(key: Uint8Array, ciphertext: Chunks): AsyncGenerator<Uint8Array> {
  for await (const { bytes, nonce } of segmentsOf(ciphertext, segmentBytes + tagBytes))
    yield decryptSegment(key, nonce, bytes);
}

export function plaintextSize(ciphertextSize: number): number {
  return ciphertextSize - tagBytes * Math.ceil(ciphertextSize / (segmentBytes + tagBytes));
}

function decryptSegment(key: Uint8Array, nonce: Buffer, bytes: Buffer): Buffer {
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: tagBytes });
    decipher.setAuthTag(bytes.subarray(-tagBytes));
    const plaintext = decipher.update(bytes.subarray(0, -tagBytes));
    decipher.final();
    return plaintext;
  } catch (cause) {
    throw new QuaysideError(
      'corrupted',
      'The attachment was changed or cut short after it was encrypted',
      {},
      { cause },
    );
  }
}

/** A segment's bytes last until the next is asked for. Only the last may be short, and there is always one. */
async function* segmentsOf(chunks: Chunks, size: number): AsyncGenerator<{ bytes: Buffer; nonce: Buffer }> {
  const bytes = Buffer.allocUnsafe(size);
  let number = 0;
  let used = 0;
  for await (const chunk of chunks) {
    for (let offset = 0; offset < chunk.length;) {
      if (used === size) {
        yield { bytes, nonce: nonceOf(number++, false) };
        used = 0;
      }
      const piece = chunk.subarray(offset, offset + size - used);
      bytes.set(piece, used);
      used += piece.length;
      offset += piece.length;
    }
  }
  yield { bytes: bytes.subarray(0, used), nonce: nonceOf(number, true) };
}

function nonceOf(number: number, isLast: boolean): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUInt32BE(number, 7);
  nonce.writeUInt8(Number(isLast), 11);
  return nonce;
}
