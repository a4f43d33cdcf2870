import { Input } from '../../sdk/protocol/api/common.js';
import { noticeSender } from '../../sdk/protocol/notices.js';
import { keyIdOf, signerOf } from '../../sdk/protocol/signature.js';
import { defineBuiltIn } from '../built-in.js';
import type { Verdict } from '../contract.js';
import { taskModule } from '../task-module.js';
import type { Job } from '../task.js';
import type { Claim } from './task.js';

const job: Job<Claim, Verdict> = { module: taskModule('signing/task') };

export default defineBuiltIn({
  name: 'signing',
  summary: "Takes only messages that are signed with their sender's registered key",
  kind: 'channel',
  settings: Input({}),
  declares: { deterministic: true, leavesBodyAlone: true },
  examples: [{ settings: {}, messages: [{ body: 'not signed' }] }],
  // It only takes the digest, for which ciphertext is as good.
  readsBody: () => false,
  checksWrapping: true,

  admit(message, context) {
    if (message.sender === noticeSender) return undefined;
    const signer = signerOf(message);
    if (message.signature === undefined)
      return {
        reject: `${context.channel} takes only messages that are signed, with a key that ${signer} has registered`,
      };

    const id = keyIdOf(message.signature);
    const key = context.directory.member(signer)?.keys.find((candidate) => candidate.id === id);
    return context.perform(job, { message, key });
  },
});
