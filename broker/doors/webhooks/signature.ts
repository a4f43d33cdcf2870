import { createHmac, randomBytes } from 'node:crypto';
import { invalid } from '../../../sdk/protocol/errors.js';

const prefix = 'whsec_';

/** A secret that is being rotated out has the time, in milliseconds since 1970, at which it stops being used. */
export interface SigningSecret {
  secret: string;
  until?: number;
}

export function generateSecret(): string {
  return prefix + randomBytes(32).toString('base64');
}

export function checkSecret(secret: string): string {
  const key = keyOf(secret);
  if (secret !== prefix + key.toString('base64') || key.length < 24 || key.length > 64) {
    throw invalid('secret', `must be ${prefix} followed by 24 to 64 bytes in base64`);
  }
  return secret;
}

export function isInUse({ until = Infinity }: SigningSecret): boolean {
  return until > Date.now();
}

/** The headers of Standard Webhooks, with one signature for each secret in use. */
export function signatureHeaders(secrets: SigningSecret[], id: string, body: Buffer): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signatures = secrets.filter(isInUse).map(({ secret }) => {
    const digest = createHmac('sha256', keyOf(secret)).update(`${id}.${timestamp}.`).update(body);
    return `v1,${digest.digest('base64')}`;
  });
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures.join(' ') };
}

function keyOf(secret: string): Buffer {
  return Buffer.from(secret.slice(prefix.length), 'base64');
}
