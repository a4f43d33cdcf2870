import { encryptedAttachmentType, encryptedBodyType } from '../../sdk/protocol/encrypted.js';
import { invalid } from '../../sdk/protocol/errors.js';
import { defineBuiltIn } from '../built-in.js';
import type { Context, Message } from '../contract.js';
import { taskModule } from '../task-module.js';
import type { Job } from '../task.js';
import { EncryptionSettings, recipientsOf } from './recipients.js';
import type { Addressing } from './task.js';

const job: Job<Uint8Array, Addressing> = { module: taskModule('encryption/task') };

/** For each sender, which may have as many instances. */
const refusedGroupsKept = 32;

export default defineBuiltIn({
  name: 'encryption',
  summary: "Takes only messages that their sender has encrypted for the channel's present readers",
  kind: 'channel',
  settings: EncryptionSettings,
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{}, { withoutKey: 'skip' as const }].map((settings) => ({
    settings,
    messages: [
      { body: 'in the clear' },
      { body: { recipients: [] }, contentType: encryptedBodyType },
      { body: sampleJwe(), contentType: encryptedBodyType },
    ],
  })),
  readsBody: () => false,
  checksWrapping: true,
  traits: () => ({ sealsBodies: true }),

  configure(settings, { directory }) {
    const alsoFor = settings.alsoFor?.map((name, place) => {
      const member = directory.member(name);
      if (!member) throw invalid(`alsoFor.${place}`, 'must be a member');
      return member.name;
    });
    return alsoFor ? { ...settings, alsoFor } : settings;
  },

  admit(message, context) {
    const plain = plaintextIn(message);
    if (plain)
      return {
        reject: `${context.channel} takes only encrypted messages, and ${plain} is not. The SDK encrypts by itself if it is given keys, or the option encrypt`,
      };
    const addressing = context.perform(job, message.body);
    if ('fault' in addressing) return { reject: `The body is not a JWE: ${addressing.fault}` };

    // The readers may change back, and a message must not then overtake a refused one that is about to be resent.
    const { keyIds, group } = addressing;
    const refusedGroups = (context.state.get(message.sender) ?? []) as string[];
    if (group && refusedGroups.includes(group))
      return { reject: 'An earlier message of its group was not encrypted for the present readers' };
    const reject = faultOfRecipients(keyIds, message, context);
    if (reject && group)
      context.state.set(message.sender, [...refusedGroups, group].slice(-refusedGroupsKept));
    return reject ? { reject } : undefined;
  },
});

function plaintextIn({ contentType, attachments }: Message): string | undefined {
  if (contentType !== encryptedBodyType) return 'the body';
  const plain = attachments.find((attachment) => attachment.contentType !== encryptedAttachmentType);
  return plain && `attachment ${plain.index}`;
}

function faultOfRecipients(
  keyIds: string[],
  { sender, marks }: Message,
  { channel, directory, settings }: Context<EncryptionSettings>,
): string | undefined {
  const readers = directory.channel(channel)?.readers ?? [];
  const { recipients, obstacle } = recipientsOf(sender, readers, settings, (name) => directory.member(name));
  if (obstacle) return obstacle;
  const given = new Set(keyIds);
  const missing = recipients.find(({ id }) => !given.delete(id));
  if (missing) return `The message is not encrypted for the key ${missing.id} of ${missing.member}`;
  // A copy is also for the readers of the channel that it came from.
  const [stranger] = marks?.via ? [] : given;
  return stranger && `The message is encrypted for the key ${stranger}, which no present reader uses`;
}

function sampleJwe(): object {
  const header = Buffer.from('{"enc":"A256GCM","group":"sample"}').toString('base64url');
  const recipients = [{ header: { kid: 'unknown' }, encrypted_key: 'AAAA' }];
  return { protected: header, recipients, iv: 'AAAA', ciphertext: 'AAAA', tag: 'AAAA' };
}
