import { expect } from '@jest/globals';
import { generateKeys } from '../../sdk/keyring.js';
import type { Gateway, Message, NewChannel, ReceiveOptions } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { scene, useConnections } from '../sdk/scene.js';
import { password } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { useWorkbench } from './workbench.js';

async function withKeys(gateway: Gateway) {
  const privateKeys = await generateKeys();
  const [signingKey, encryptionKey] = await gateway.keys.register(privateKeys);
  return Object.assign(gateway, { privateKeys, signingKey, encryptionKey });
}

/** A system whose members have keys. */
export function useKeyedMembers() {
  const open = useConnections();
  const { system } = useWorkbench();
  const connectAs = (member: string, options = {}) => open({ url: system.url, member, password, ...options });

  const member = async (stem: string) => withKeys(await system.member(stem));

  async function channelWith(extensions: Record<string, object>, settings: Partial<NewChannel> = {}) {
    const { channel, ...members } = await scene(system, { moderation: 'none', ...settings });
    const [owner, reader, writer] = await Promise.all([
      withKeys(members.owner),
      withKeys(members.reader),
      member('writer'),
    ]);
    await owner.subscriptions.set(channel, writer.member, { right: 'write' });
    for (const [name, given] of Object.entries(extensions))
      await owner.extensions.enable(channel, name, given);
    return { owner, writer, reader, channel, path: `/v1/channels/${channel}` };
  }

  const overHttp = ({ member }: Gateway) => new HttpClient(system.url).as(member, password);
  return { system, member, channelWith, connectAs, overHttp };
}

/** Starts a receiver, and gathers what its handler and its `onError` are given. */
export async function listen(reader: Gateway, target, options: ReceiveOptions = {}) {
  const messages: Message[] = [];
  const errors: unknown[] = [];
  const onError = (error) => errors.push(error);
  const receiver = await reader.receive(target, (message) => messages.push(message), { ...options, onError });
  const expectTexts = (texts: string[]) =>
    eventually(() => expect(messages.map((message) => message.text())).toEqual(texts));
  return { messages, errors, receiver, expectTexts };
}

export function deadLettersOf(reader: Gateway, channel: string, count = 1) {
  return eventually(async () => {
    const letters = await all(reader.deadLetters.list(channel, reader.member));
    expect(letters).toHaveLength(count);
    return letters;
  });
}

export function rejectionBy(rejectedBy: string, reason: string) {
  return { code: 'rejected', message: expect.stringContaining(reason), details: { rejectedBy } };
}
