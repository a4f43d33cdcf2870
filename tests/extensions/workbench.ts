import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from '@jest/globals';
import type { NewChannel } from '../../sdk/index.js';
import { collect } from '../faults/scene.js';
import { migratedEnvironment, System, unique } from '../support/system.js';

export const QUAYSIDE_EXTENSIONS = ['ration', 'stamp', 'unruly', 'alarm']
  .map((name) => fileURLToPath(new URL(`modules/${name}.js`, import.meta.url)))
  .join();

/** A system with the test extensions installed, and a way to get a channel with an owner, a writer and a reader. */
export function useWorkbench() {
  const system = new System();
  beforeAll(async () => system.start({ ...(await migratedEnvironment()), QUAYSIDE_EXTENSIONS } as never));
  afterAll(() => system.stop());

  async function channelWith(extensions: Record<string, object>, settings: Partial<NewChannel> = {}) {
    const [owner, writer, reader] = await Promise.all(
      ['owner', 'writer', 'reader'].map((stem) => system.member(stem)),
    );
    const channel = unique('channel');
    await owner.channels.create({ name: channel, moderation: 'none', ...settings });
    await owner.subscriptions.set(channel, writer.member, { right: 'write' });
    await owner.subscriptions.set(channel, reader.member);
    for (const [name, given] of Object.entries(extensions))
      await owner.extensions.enable(channel, name, given);
    const received = await collect(reader, channel);
    const texts = () => received.map((message) => message.text());
    return { owner, writer, reader, channel, received, texts };
  }
  return { system, channelWith };
}
