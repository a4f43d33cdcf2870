import { hkdfSync } from 'node:crypto';
import { flattenedDecrypt, FlattenedEncrypt, type FlattenedJWE } from 'jose';
import { QuaysideError } from '../sdk/protocol/errors.js';

/** Seals the secrets that a gateway must be able to read again, so that a copy of the database gives none away. */
export class Vault {
  private readonly key: Uint8Array;

  constructor(secretKey: string) {
    this.key = new Uint8Array(hkdfSync('sha256', secretKey, '', 'quayside secrets at rest', 32));
  }

  /** `place` names where the secret belongs, such as `webhook 17`: copied elsewhere, it does not open. */
  async seal(place: string, secret: unknown): Promise<string> {
    const {
      protected: header,
      iv,
      ciphertext,
      tag,
    } = await new FlattenedEncrypt(encode(JSON.stringify(secret)))
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setAdditionalAuthenticatedData(encode(place))
      .encrypt(this.key);
    return JSON.stringify({ protected: header, iv, ciphertext, tag });
  }

  async open<Secret>(place: string, sealed: string): Promise<Secret> {
    try {
      const aad = Buffer.from(place).toString('base64url');
      const { plaintext } = await flattenedDecrypt(
        { ...(JSON.parse(sealed) as FlattenedJWE), aad },
        this.key,
      );
      return JSON.parse(Buffer.from(plaintext).toString()) as Secret;
    } catch (cause) {
      const detail =
        'The stored secrets were sealed under another QUAYSIDE_SECRET_KEY, and must be set again';
      throw new QuaysideError('conflict', detail, {}, { cause });
    }
  }
}

function encode(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}
