import { DeadLetters } from '../../sdk/administration/dead-letters.js';
import { Held } from '../../sdk/administration/held.js';
import { History } from '../../sdk/administration/history.js';
import type { Client } from '../client/client.js';
import { readKeys } from './content.js';

/** The SDK's calls for messages that rest at the gateway. Unlike `client.gateway()`, they need no WebSocket. */
export async function storedMessages(
  client: Client,
  keysFile?: string,
): Promise<{ held: Held; deadLetters: DeadLetters; history: History }> {
  const [{ Keys }, { Attachments }, { Keyring }, { Opener }, { name, actingMember = name }] =
    await Promise.all([
      import('../../sdk/administration/keys.js'),
      import('../../sdk/attachments.js'),
      import('../../sdk/keyring.js'),
      import('../../sdk/opener.js'),
      client.me(),
    ]);
  const { session } = client;
  const keyring = await Keyring.from(await readKeys(keysFile));
  const identity = { member: name, actingMember, session, keyring };
  const opener = new Opener(identity, new Keys(session, actingMember, keyring), new Attachments(session));
  return {
    held: new Held(session, opener),
    deadLetters: new DeadLetters(session, opener),
    history: new History(session, opener),
  };
}
