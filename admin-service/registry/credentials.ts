import { verify, type X509Certificate } from 'node:crypto';
import { IsNull, MoreThan, Or } from 'typeorm';
import { certificatesIn } from '../../platform/pem.js';
import { hashToken, randomToken } from '../../platform/tokens.js';
import type * as api from '../../sdk/protocol/api/credentials.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import { possessionStatement } from '../../sdk/protocol/possession.js';
import { type Credential, Credentials, type Member, Members } from './entities.js';
import { notFound } from './names.js';
import type { Change } from './registry.js';

/** Lets a scanner for secrets, and a person, tell what a key is. */
export const keyPrefix = 'quayside_';

const activePerMember = 100;
const keySeconds = 365 * 86_400;
const overlapSecondsByDefault = 7 * 86_400;

type Draft = Pick<Credential, 'kind' | 'name' | 'lookup' | 'identifier' | 'expiresAt'>;
type Actor = Pick<Member, 'id' | 'name'>;

/** What finds a credential from what a caller shows. No two kinds can give the same text. */
export const lookups = {
  key: hashToken,
  certificate: (fingerprint: string): string => `certificate ${fingerprint}`,
  subject: (issuer: string, subject: string): string => `oidc ${issuer} ${subject}`,
};

export function statusOf({ endedAt, expiresAt }: Credential): api.Credential['status'] {
  if (endedAt) return 'revoked';
  return expiresAt && expiresAt.getTime() <= Date.now() ? 'expired' : 'active';
}

export function presentCredential(credential: Credential, member: Actor, issuer: Actor): api.Credential {
  return {
    id: String(credential.id),
    member: member.name,
    kind: credential.kind,
    name: credential.name,
    identifier: credential.identifier,
    status: statusOf(credential),
    issuedBy: issuer.name,
    issuedAt: credential.createdAt.toISOString(),
    expiresAt: credential.expiresAt?.toISOString() ?? null,
    lastUsedAt: credential.lastUsedAt?.toISOString() ?? null,
  };
}

export function draftCertificate(
  member: string,
  { name, certificate: pem, signature }: api.NewCertificate,
): Draft {
  if (pem.includes('PRIVATE KEY'))
    throw invalid('certificate', 'holds a private key, and was not stored. Give only the certificate');
  const chain = certificatesIn('certificate', pem);
  const [own, ...more] = chain.filter(
    (one) => !chain.some((other) => other !== one && other.checkIssued(one)),
  );
  if (!own || more.length > 0) throw invalid('certificate', 'must be one certificate, or one with its chain');
  const expiresAt = new Date(own.validTo);
  if (expiresAt.getTime() <= Date.now())
    throw invalid('certificate', `expired at ${expiresAt.toISOString()}`);
  const statement = possessionStatement(member);
  if (!isSignedFor(own, statement, signature))
    throw invalid(
      'signature',
      `must be that of ${JSON.stringify(statement)}, made with the certificate's key`,
    );
  const identifier = own.fingerprint256;
  return { kind: 'certificate', name, lookup: lookups.certificate(identifier), identifier, expiresAt };
}

/** With the digest that goes with the key: SHA-256 for RSA and ECDSA. */
function isSignedFor(certificate: X509Certificate, statement: string, signature: string): boolean {
  try {
    return verify(null, Buffer.from(statement), certificate.publicKey, Buffer.from(signature, 'base64'));
  } catch {
    // It holds a kind of key that cannot sign.
    return false;
  }
}

export function draftSubject(name: string, issuer: string, subject: string): Draft {
  return {
    kind: 'oidc',
    name,
    lookup: lookups.subject(issuer, subject),
    identifier: subject,
    expiresAt: null,
  };
}

export async function addCredential(
  change: Change,
  member: Member,
  issuer: Actor,
  draft: Draft,
): Promise<api.Credential> {
  if (await change.manager.existsBy(Credentials, { lookup: draft.lookup, endedAt: IsNull() }))
    throw new QuaysideError('already_exists', `${draft.identifier} already stands for a member`);
  const active = { memberId: member.id, endedAt: IsNull(), expiresAt: Or(IsNull(), MoreThan(new Date())) };
  if ((await change.manager.countBy(Credentials, active)) >= activePerMember)
    throw new QuaysideError(
      'conflict',
      `${member.name} has ${activePerMember} credentials; revoke one first`,
    );

  const fresh = { memberId: member.id, issuerId: issuer.id, isReplaced: false, lastUsedAt: null };
  const body = presentCredential(await change.insert(Credentials, { ...draft, ...fresh }), member, issuer);
  await change.traffic.notify(
    change.sql,
    { memberId: member.id },
    { type: 'quayside.credential.issued', body },
  );
  return body;
}

export async function issueKey(
  change: Change,
  member: Member,
  issuer: Actor,
  { name, expiresInSeconds = keySeconds }: api.NewApiKey,
): Promise<api.IssuedKey> {
  const key = keyPrefix + randomToken();
  const found = { lookup: lookups.key(key), identifier: key.slice(0, keyPrefix.length + 6) };
  const draft = { kind: 'api-key', name, ...found, expiresAt: inSeconds(expiresInSeconds) } as const;
  return { ...(await addCredential(change, member, issuer, draft)), key };
}

/** Issues a successor, and lets the old key work for the overlap at most. */
export async function rotateKey(
  change: Change,
  member: Member,
  issuer: Actor,
  old: Credential,
  { overlapSeconds = overlapSecondsByDefault, expiresInSeconds }: api.KeyRotation,
): Promise<api.IssuedKey> {
  if (old.kind !== 'api-key')
    throw new QuaysideError(
      'conflict',
      'Only a key is rotated; add the new credential, then revoke this one',
    );
  if (old.endedAt) throw new QuaysideError('conflict', 'The key is revoked; issue a new one');
  const end = inSeconds(overlapSeconds);
  const expiresAt = old.expiresAt && old.expiresAt < end ? old.expiresAt : end;
  await change.update(Credentials, old, { expiresAt, isReplaced: true });
  return issueKey(change, member, issuer, { name: old.name, expiresInSeconds });
}

/** Revoking it again changes nothing. */
export async function revokeCredential(
  change: Change,
  member: Member,
  credential: Credential,
  by: Actor,
): Promise<void> {
  if (credential.endedAt) return;
  await change.update(Credentials, credential, { endedAt: new Date() });
  if (by.id === member.id) return;
  const issuer = await change.manager.findOneByOrFail(Members, { id: credential.issuerId });
  const body = { ...presentCredential(credential, member, issuer), by: by.name };
  await change.traffic.notify(
    change.sql,
    { memberId: member.id },
    { type: 'quayside.credential.revoked', body },
  );
}

export async function revokeAll(change: Change, member: Member): Promise<void> {
  const credentials = await change.manager.findBy(Credentials, { memberId: member.id, endedAt: IsNull() });
  for (const credential of credentials) await revokeCredential(change, member, credential, member);
}

export async function findCredential(change: Change, member: Member, id: string): Promise<Credential> {
  const where = { id: Number(id), memberId: member.id };
  const credential = /^\d{1,9}$/.test(id) && (await change.manager.findOneBy(Credentials, where));
  if (!credential) throw notFound('credential', id);
  return credential;
}

function inSeconds(seconds: number): Date {
  return new Date(Date.now() + seconds * 1000);
}
