import { expect } from '@jest/globals';
import { generateKeys } from '../../sdk/keyring.js';
import type { Gateway, Message, NewChannel, ReceiveOptions } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { useConnections } from '../sdk/scene.js';
import { password, unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { useWorkbench } from './workbench.js';

/** A system whose members have keys. */
export function useKeyedMembers() {
  const open = useConnections();
  const { system } = useWorkbench();
  const connectAs = (member: string, options = {}) => open({ url: system.url, member, password, ...options });

  async function member(stem: string) {
    const { name } = await system.admin.members.register({ name: unique(stem), password });
    const privateKeys = await generateKeys();
    const gateway = await connectAs(name, { keys: privateKeys });
    const [signingKey, encryptionKey] = await gateway.keys.register();
    return Object.assign(gateway, { privateKeys, signingKey, encryptionKey });
  }

  async function channelWith(extensions: Record<string, object>, settings: Partial<NewChannel> = {}) {
    const [owner, writer, reader] = await Promise.all(['owner', 'writer', 'reader'].map(member));
    const channel = unique('channel');
    await owner.channels.create({ name: channel, moderation: 'none', ...settings });
    await owner.subscriptions.set(channel, writer.member, { right: 'write' });
    await owner.subscriptions.set(channel, reader.member);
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
