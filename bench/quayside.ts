import { randomUUID } from 'node:crypto';
import { connect, type Gateway } from '../sdk/index.js';
import type { Installation } from './installation.js';
import type { Contender } from './workload.js';

/** Registers a member under a new name, and connects as it. */
export async function newMember({ url, adminPassword }: Installation): Promise<Gateway> {
  const admin = await connect({ url, member: 'admin', password: adminPassword });
  const credentials = { name: randomUUID(), password: randomUUID() };
  await admin.members.register(credentials);
  await admin.close();
  return connect({ url, member: credentials.name, password: credentials.password });
}

/** The SDK with its default settings: a channel's owner sends, and each subscriber has its own connection. */
export function quayside(installation: Installation, name = 'Quayside'): Contender {
  return {
    name,
    async open({ subscribers, onMessage }) {
      const owner = await newMember(installation);
      const channel = randomUUID();
      await owner.channels.create({ name: channel });
      const readers: Gateway[] = [];
      for (let subscriber = 0; subscriber < subscribers; subscriber++) {
        const reader = await newMember(installation);
        readers.push(reader);
        await owner.subscriptions.set(channel, reader.member);
        await reader.receive(channel, (message) => onMessage(subscriber, message.body));
      }
      return {
        send: (body) => owner.send(channel, body),
        async close() {
          await Promise.all(readers.map((reader) => reader.close()));
          // Not forced, so this fails if any acknowledgement is missing.
          await owner.channels.destroy(channel);
          await owner.close();
        },
      };
    },
  };
}
