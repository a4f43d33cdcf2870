import { createPrivateKey, createPublicKey, type JsonWebKey, type KeyObject } from 'node:crypto';
import { calculateJwkThumbprint } from 'jose';
import type { KeyUse, MemberKey, PublicJwk } from './api/keys.js';
import { invalid } from './errors.js';

const agreement = ['ECDH-ES+A256KW'];

/** What each kind of key may be used with. The SDK uses the first. */
const algorithms: Record<string, Record<KeyUse, string[]> | undefined> = {
  'P-256': { signing: ['ES256'], encryption: agreement },
  'P-384': { signing: ['ES384'], encryption: agreement },
  'P-521': { signing: ['ES512'], encryption: agreement },
  Ed25519: { signing: ['EdDSA', 'Ed25519'], encryption: [] },
  X25519: { signing: [], encryption: agreement },
  RSA: { signing: ['PS256', 'PS384', 'PS512', 'RS256', 'RS384', 'RS512'], encryption: ['RSA-OAEP-256'] },
};

const rsaBits = { least: 2048, most: 8192 };
const supported = `must be P-256, P-384, P-521, Ed25519, X25519, or RSA of ${rsaBits.least} to ${rsaBits.most} bits`;

export interface ReadKey {
  id: string;
  /** The public half, with nothing but its numbers. */
  jwk: PublicJwk;
  /** Undefined if the key could serve for either, and does not say. */
  use: KeyUse | undefined;
}

export function algorithmsOf({ kty, crv }: PublicJwk, use: KeyUse): string[] {
  return algorithms[crv ?? kty]?.[use] ?? [];
}

export function activeKeys(keys: readonly MemberKey[], use: KeyUse): MemberKey[] {
  return keys.filter((key) => key.status === 'active' && key.use === use);
}

/** A JWK or a set of them as an object, and PEM as text. No error here quotes the key, which may be private. */
export function parseKeyText(given: string | object): string | object {
  if (typeof given !== 'string') return given;
  const text = given.trim();
  try {
    return text.startsWith('{') ? (JSON.parse(text) as object) : text;
  } catch {
    throw invalid('key', 'is not valid JSON');
  }
}

export function isPrivate(key: string | object): boolean {
  return typeof key === 'string' ? key.includes('PRIVATE KEY') : 'd' in key || 'k' in key;
}

export function importKey(key: string | object): KeyObject {
  const create = isPrivate(key) ? createPrivateKey : createPublicKey;
  if (typeof key === 'string' && key.includes('ENCRYPTED'))
    throw invalid('key', 'has a passphrase; open it with createPrivateKey of node:crypto');
  try {
    return create(typeof key === 'string' ? key : { key: key as JsonWebKey, format: 'jwk' });
  } catch {
    throw invalid(
      'key',
      'must be one JWK, or PEM that begins with a line such as -----BEGIN PUBLIC KEY-----',
    );
  }
}

/** `source` is what the key was imported from, since a JWK may say what it is for. */
export async function describeKey(key: KeyObject, source: string | object): Promise<ReadKey> {
  const jwk = publicHalfOf(key);
  const uses = (['signing', 'encryption'] as const).filter((use) => algorithmsOf(jwk, use).length > 0);
  const bits = key.asymmetricKeyDetails?.modulusLength ?? rsaBits.least;
  if (uses.length === 0 || bits < rsaBits.least || bits > rsaBits.most) throw invalid('key', supported);
  const stated = (source as { use?: unknown }).use;
  const use = uses.length === 1 ? uses[0] : uses[['sig', 'enc'].indexOf(stated as string)];
  return { id: await calculateJwkThumbprint(jwk), jwk, use };
}

function publicHalfOf(key: KeyObject): PublicJwk {
  try {
    return (key.type === 'public' ? key : createPublicKey(key)).export({ format: 'jwk' }) as PublicJwk;
  } catch {
    throw invalid('key', supported);
  }
}
