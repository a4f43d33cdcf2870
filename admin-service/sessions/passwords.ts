import { hash, verify } from '@node-rs/argon2';
import { randomToken } from '../../platform/tokens.js';

let decoy: Promise<string> | undefined;

/** Argon2id with 19 MiB and two passes. Normalised, so that accents match however a keyboard composed them. */
export function hashPassword(password: string): Promise<string> {
  return hash(password.normalize(), { memoryCost: 19_456, timeCost: 2, parallelism: 1 });
}

export function hashIfGiven(password: string | undefined): Promise<string | undefined> {
  return password === undefined ? Promise.resolve(undefined) : hashPassword(password);
}

/** Takes as long without a hash as with one, so that timing does not tell which names exist. */
export async function verifyPassword(
  passwordHash: string | null | undefined,
  password: string,
): Promise<boolean> {
  return verify(passwordHash ?? (await (decoy ??= hashPassword(randomToken()))), password.normalize());
}
