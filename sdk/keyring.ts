import { createHmac, generateKeyPair, KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import type { JWK } from 'jose';
import { invalid } from './protocol/errors.js';
import { describeKey, importKey, parseKeyText, type ReadKey } from './protocol/keys.js';

/** A JWK or a JWK set, the text or bytes of a file with one of those or with PEM, a KeyObject; or a list of them. */
export type KeySource = string | Uint8Array | KeyObject | JWK | KeySet | readonly KeySource[];

export interface KeySet {
  keys: JWK[];
}

export type GivenKey = ReadKey & { key: KeyObject };

/** A private key for signing and one for encryption, both P-256, as a JWK set. Keep it secret, and keep a copy. */
export async function generateKeys(): Promise<KeySet> {
  const generate = async (use: 'sig' | 'enc'): Promise<JWK> => {
    const { privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: 'P-256' });
    const { id } = await describeKey(privateKey, {});
    return { ...privateKey.export({ format: 'jwk' }), use, kid: id };
  };
  return { keys: [await generate('sig'), await generate('enc')] };
}

export async function readKeys(source: KeySource): Promise<GivenKey[]> {
  if (Array.isArray(source)) return (await Promise.all(source.map(readKeys))).flat();
  if (source instanceof KeyObject) return [{ ...(await describeKey(source, {})), key: source }];
  const given: unknown = parseKeyText(ArrayBuffer.isView(source) ? new TextDecoder().decode(source) : source);
  if (!given || !['string', 'object'].includes(typeof given)) throw invalid('key', 'is missing or empty');
  const { keys } = given as Partial<KeySet>;
  if (Array.isArray(keys)) return readKeys(keys);
  const key = importKey(given);
  return [{ ...(await describeKey(key, given)), key }];
}

/** The private keys that a connection holds. They never leave it. */
export class Keyring {
  private readonly byId = new Map<string, GivenKey>();
  /** Rises whenever the member's keys change through this connection. */
  version = 0;

  static async from(source: KeySource = []): Promise<Keyring> {
    const keys = await readKeys(source);
    if (keys.some(({ key }) => key.type !== 'private')) throw invalid('keys', 'must be private keys');
    const keyring = new Keyring();
    keyring.hold(keys);
    return keyring;
  }

  get size(): number {
    return this.byId.size;
  }

  get all(): GivenKey[] {
    return [...this.byId.values()];
  }

  hold(keys: GivenKey[]): void {
    for (const given of keys) if (given.key.type === 'private') this.byId.set(given.id, given);
  }

  /** The first of these keys that is held. */
  find(ids: string[]): GivenKey | undefined {
    return this.byId.get(ids.find((id) => this.byId.has(id)) ?? '');
  }

  /** A digest that only the holder of the key at this place can make, so that nobody can test guesses against it. */
  fingerprint(place: number, labels: unknown[], body: Uint8Array): string | undefined {
    const secret = this.all[place]?.key.export({ format: 'jwk' }).d;
    return (
      secret && createHmac('sha256', secret).update(JSON.stringify(labels)).update(body).digest('base64url')
    );
  }
}
