import Type, { type Static } from 'typebox';
import { Input, Name } from '../../sdk/protocol/api/common.js';
import type { ChannelKeys, RecipientKey } from '../../sdk/protocol/api/keys.js';
import { mostRecipients } from '../../sdk/protocol/encrypted.js';
import { activeKeys } from '../../sdk/protocol/keys.js';
import type { Directory } from '../contract.js';

export const EncryptionSettings = Input({
  alsoFor: Type.Optional(
    Type.Array(Name, {
      maxItems: 100,
      description: 'Members beside the readers who can decrypt, such as an owner who moderates',
    }),
  ),
  withoutKey: Type.Optional(
    Type.Enum(['refuse', 'skip'], {
      description:
        'While a reader has no encryption key: refuse all messages (the default), or skip that reader, for whom they become dead letters',
    }),
  ),
});
export type EncryptionSettings = Static<typeof EncryptionSettings>;

/** The keys that a message must be encrypted for: all active ones, so that a member's instances can rotate one by one. */
export function recipientsOf(
  sender: string,
  readers: readonly string[],
  { alsoFor = [], withoutKey = 'refuse' }: EncryptionSettings,
  findMember: Directory['member'],
): Pick<ChannelKeys, 'recipients' | 'obstacle'> {
  const byId = new Map<string, RecipientKey>();
  const keyless: string[] = [];
  for (const name of new Set([...readers, ...alsoFor])) {
    const keys = activeKeys(findMember(name)?.keys ?? [], 'encryption');
    if (keys.length === 0 && name !== sender) keyless.push(name);
    for (const { id, jwk } of keys) byId.set(id, { member: name, id, jwk });
  }
  const refused = (obstacle: string): ReturnType<typeof recipientsOf> => ({ recipients: [], obstacle });
  if (keyless.length > 0 && withoutKey === 'refuse')
    return refused(`No encryption key is registered for ${keyless.slice(0, 10).join(', ')}`);
  if (byId.size === 0) return refused('There is no reader with an encryption key');
  if (byId.size > mostRecipients) return refused(`The readers have more than ${mostRecipients} keys`);
  return { recipients: [...byId.values()], obstacle: null };
}
