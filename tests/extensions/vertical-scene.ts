import { expect } from '@jest/globals';
import type { Gateway, Message, NewChannel } from '../../sdk/index.js';
import { collect, noticesOfType } from '../faults/scene.js';
import { unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

/** A system with an owner, a writer and a reader, who take part in every channel that `open` makes. */
export function useVerticalScene() {
  const system = useSystem();

  async function cast() {
    const [owner, writer, reader] = await Promise.all(
      ['owner', 'writer', 'reader'].map((stem) => system.member(stem)),
    );
    const mailbox = await collect(owner, owner.mailbox);

    async function open(options: Partial<NewChannel> & { by?: Gateway; isRead?: boolean } = {}) {
      const { by = owner, isRead = true, ...settings } = options;
      const name = unique('channel');
      await by.channels.create({ name, moderation: 'none', ...settings });
      await by.subscriptions.set(name, writer.member, { right: 'write' });
      if (isRead) await by.subscriptions.set(name, reader.member);
      return { name, received: isRead ? await collect(reader, name) : [] };
    }

    /** Waits until the owner has exactly this many notices of a type, and returns their bodies. */
    function notices(type: string, count: number) {
      return eventually(() => {
        const bodies = noticesOfType(mailbox, `quayside.${type}`);
        expect(bodies).toHaveLength(count);
        return bodies;
      });
    }
    return { owner, writer, reader, open, notices };
  }
  return { system, cast };
}

export async function arrived(messages: Message[], count: number) {
  await eventually(() => expect(messages).toHaveLength(count));
  return messages;
}

export function rejection(rejectedBy: string, reason: string) {
  return { code: 'rejected', details: { rejectedBy }, message: expect.stringContaining(reason) };
}

export function refusal(reason: string) {
  return { code: 'invalid_request', message: expect.stringContaining(reason) };
}
