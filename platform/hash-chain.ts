import { createPrivateKey, createPublicKey, hash, hkdfSync, type KeyObject, sign, verify } from 'node:crypto';

/** What the first record of a chain links to. */
export const genesis = '0'.repeat(64);

/** What precedes the 32 bytes of an Ed25519 private key in PKCS #8 (RFC 8410). */
const privateKeyPrefix = Buffer.from('302e020100300506032b657004220420', 'hex');

/** The hash of a record, which vouches for all before it. Both hashes are in hex. */
export function nextHash(previous: string, record: string): string {
  return hash('sha256', previous + record, 'hex');
}

/** A statement with the signature of its JSON text. Key and signature are in base64url. */
export interface Signed<Statement> {
  signed: Statement;
  key: string;
  signature: string;
}

/** Signs with an Ed25519 key that follows from a secret, so that every gateway has it and no table does. */
export class Signer {
  readonly publicKey: string;
  private readonly privateKey: KeyObject;

  constructor(secret: string, purpose: string) {
    const seed = Buffer.from(hkdfSync('sha256', secret, '', purpose, 32));
    const key = Buffer.concat([privateKeyPrefix, seed]);
    this.privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
    this.publicKey = String(createPublicKey(this.privateKey).export({ format: 'jwk' }).x);
  }

  sign<Statement>(signed: Statement): Signed<Statement> {
    const signature = sign(null, Buffer.from(JSON.stringify(signed)), this.privateKey);
    return { signed, key: this.publicKey, signature: signature.toString('base64url') };
  }
}

/** Whether the statement was signed with the key that it names. Whose key that is, the caller must know. */
export function isAuthentic({ signed, key, signature }: Signed<unknown>): boolean {
  const publicKey = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x: key }, format: 'jwk' });
  const bytes = Buffer.from(signature, 'base64url');
  // Decoding overlooks some changes to the text.
  return (
    bytes.toString('base64url') === signature &&
    verify(null, Buffer.from(JSON.stringify(signed)), publicKey, bytes)
  );
}
