import { CompactEncrypt } from 'jose';
import type { KeyUse, MemberKey, NewKey } from '../../sdk/protocol/api/keys.js';
import { contentEncryption } from '../../sdk/protocol/encrypted.js';
import { invalid, QuaysideError } from '../../sdk/protocol/errors.js';
import {
  activeKeys,
  algorithmsOf,
  describeKey,
  importKey,
  isPrivate,
  parseKeyText,
  type ReadKey,
} from '../../sdk/protocol/keys.js';
import { type Member, Members } from './entities.js';
import { notFound } from './names.js';
import type { Change } from './registry.js';

/** Beyond `kept`, the key that ended first is forgotten. */
const mostKeys = { activeForOneUse: 5, kept: 100 };

type CheckedKey = ReadKey & { use: KeyUse };

export async function checkNewKey(given: NewKey): Promise<CheckedKey> {
  const source = parseKeyText(given.key);
  if (isPrivate(source))
    throw invalid('key', 'is a private key, and was not stored. Register only the public half of a new one');
  const key = await describeKey(importKey(source), source);
  const use = given.use ?? key.use;
  if (!use) throw invalid('use', 'is required for this key: signing or encryption');
  if (key.use && key.use !== use) throw invalid('use', `must be ${key.use} for this key`);
  if (use === 'encryption') await tryEncrypting(key);
  return { ...key, use };
}

/** Adding an active key again changes nothing. */
export async function addKey(
  change: Change,
  member: Member,
  { id, jwk, use }: CheckedKey,
): Promise<{ key: MemberKey; isNew: boolean }> {
  const known = member.keys.find((key) => key.id === id);
  if (known?.status === 'active' && known.use === use) return { key: known, isNew: false };
  if (known) {
    const state = known.status === 'active' ? `registered for ${known.use}` : known.status;
    throw new QuaysideError('conflict', `The key ${id} is ${state}; make a new one`);
  }
  if (activeKeys(member.keys, use).length >= mostKeys.activeForOneUse) {
    const detail = `${member.name} has ${mostKeys.activeForOneUse} active keys for ${use}; retire one first`;
    throw new QuaysideError('conflict', detail);
  }
  const registeredAt = new Date().toISOString();
  const key: MemberKey = { id, jwk, use, status: 'active', registeredAt, endedAt: null };
  await change.update(Members, member, { keys: [...withRoom(member.keys), key] });
  return { key, isNew: true };
}

/** A retired key can still be revoked, but nothing brings a key back. */
export async function endKey(
  change: Change,
  member: Member,
  id: string,
  status: 'retired' | 'revoked',
  reason: string | undefined,
): Promise<MemberKey> {
  const key = member.keys.find((candidate) => candidate.id === id);
  if (!key) throw notFound('key', id);
  if (key.status === status || key.status === 'revoked') return key;
  const ended = { ...key, status, endedAt: key.endedAt ?? new Date().toISOString(), reason };
  await change.update(Members, member, { keys: member.keys.map((other) => (other === key ? ended : other)) });
  return ended;
}

function withRoom(keys: MemberKey[]): MemberKey[] {
  if (keys.length < mostKeys.kept) return keys;
  const [first] = keys.flatMap(({ endedAt }) => endedAt ?? []).sort();
  return keys.toSpliced(
    keys.findIndex(({ endedAt }) => endedAt === first),
    1,
  );
}

/** Some keys can be read but not used, and one reader's would then stop every sender. */
async function tryEncrypting({ jwk }: ReadKey): Promise<void> {
  const [alg = ''] = algorithmsOf(jwk, 'encryption');
  await new CompactEncrypt(new Uint8Array(1))
    .setProtectedHeader({ alg, enc: contentEncryption })
    .encrypt(jwk)
    .catch(() => {
      throw invalid('key', 'is not one that anything can be encrypted for');
    });
}
