import { hash, randomBytes } from 'node:crypto';

export function randomToken(bytes = 32): string {
  return randomBytes(bytes).toString('base64url');
}

/** Tokens are long and random, so a fast hash is enough to make a stolen table useless. */
export function hashToken(token: string): string {
  return hash('sha256', token, 'base64url');
}
