import { afterEach, beforeAll, expect } from '@jest/globals';
import { password, unique, useSystem } from '../support/system.js';
import { type CallOptions, HttpClient } from './client.js';

/**
 * A member `sender` that owns the channel `news`, and a member `reader` that reads it. After each test, a message
 * must flow, and must be the only one waiting: so a refused send is shown to have published nothing.
 */
export function useScene() {
  const system = useSystem();
  const scene = {
    system,
    stranger: undefined as unknown as HttpClient,
    admin: undefined as unknown as HttpClient,
    sender: undefined as unknown as HttpClient,
    reader: undefined as unknown as HttpClient,
    messagesPath: '/v1/channels/news/messages',

    send: (options: CallOptions) => scene.sender.call('POST', scene.messagesPath, options),

    /** Receives and acknowledges that many messages. */
    async receive(count = 1, { channel = 'news', base64 = false } = {}) {
      const path = `/v1/channels/${encodeURIComponent(channel)}`;
      const received = [];
      while (received.length < count) {
        const wish = { max: count - received.length, waitSeconds: 10, base64 };
        const { messages } = (await scene.reader.call('POST', `${path}/receive`, { json: wish })).json;
        expect(messages).not.toEqual([]);
        const receipts = messages.map(({ receipt }) => receipt);
        const settled = await scene.reader.call('POST', `${path}/acknowledge`, { json: { receipts } });
        expect(settled.status).toBe(204);
        received.push(...messages);
      }
      return received;
    },
  };

  beforeAll(async () => {
    scene.stranger = new HttpClient(system.url);
    scene.admin = await scene.stranger.as('admin', password);
    for (const name of ['sender', 'reader'] as const) {
      await system.admin.members.register({ name, password });
      scene[name] = await scene.stranger.as(name, password);
    }
    await scene.sender.call('POST', '/v1/channels', { json: { name: 'news' } });
    await scene.sender.call('PUT', '/v1/channels/news/subscriptions/reader');
  });

  afterEach(async () => {
    const body = unique('next');
    const { json } = await scene.send({ body });
    const waiting = await scene.receive(1);
    while (waiting.at(-1).id !== json.id) waiting.push(...(await scene.receive(1)));
    expect(waiting.map((message) => message.body?.slice(0, 100))).toEqual([body]);
  });

  return scene;
}
