import { LRUCache } from 'lru-cache';
import type { MemberKey, PublicJwk } from '../../sdk/protocol/api/keys.js';
import { type Signed, type SignedMessage, type SigningMark, verify } from '../../sdk/protocol/signature.js';
import type { Verdict } from '../contract.js';
import type { Task } from '../task.js';

export interface Claim {
  message: SignedMessage;
  key: MemberKey | undefined;
}

const task: Task<undefined, Claim, Verdict> = () => {
  // jose imports a key once for each object that it is given.
  const seen = new LRUCache<string, PublicJwk>({ max: 1000 });
  return async ({ message, key }) => {
    if (key && !seen.has(key.id)) seen.set(key.id, key.jwk);
    const verification = await verify(message, key && { ...key, jwk: seen.get(key.id) ?? key.jwk });
    if (verification.status === 'invalid') return { reject: verification.reason };
    const unsigned = message.marks?.via ? undefined : unsignedInstruction(verification.signed, message);
    if (unsigned)
      return { reject: `The signature is not valid: "${unsigned}" in its payload is not the message's` };
    return { mark: { key: verification.key, sha256: verification.sha256 } satisfies SigningMark };
  };
};

export default task;

/** These are meant for the channel that the message was sent to, so only that one compares them. */
function unsignedInstruction(signed: Signed, message: SignedMessage): string | undefined {
  const { priority, deliverAt, sentAt, expiresAt } = message;
  if ((signed.priority ?? null) !== (priority ?? null)) return 'priority';
  if ((signed.deliverAt ?? null) !== (deliverAt ?? null)) return 'deliverAt';
  const signedMs =
    typeof signed.expiresInSeconds === 'number' ? Math.ceil(signed.expiresInSeconds * 1000) : 0;
  const givenMs = Date.parse(expiresAt ?? sentAt) - Date.parse(sentAt);
  // A request also expires when its caller stops waiting.
  const isCutShort = message.request?.synchronous && (signedMs === 0 || givenMs < signedMs);
  return signedMs === givenMs || isCutShort ? undefined : 'expiresInSeconds';
}
