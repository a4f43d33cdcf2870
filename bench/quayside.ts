import { randomUUID } from 'node:crypto';
import { connect, type Gateway } from '../sdk/index.js';
import type { Installation } from './installation.js';
import type { Contender } from './workload.js';

/** Registers a member under a new name, and connects as it. */
export async function newMember({ admin, gateway }: Installation): Promise<Gateway> {
  const credentials = { name: randomUUID(), password: randomUUID() };
  await admin.members.register(credentials);
  return connect({ url: gateway.url, member: credentials.name, password: credentials.password });
}

export async function newChannel(owner: Gateway, readers: Gateway[]): Promise<string> {
  const name = randomUUID();
  await owner.channels.create({ name });
  for (const reader of readers) await owner.subscriptions.set(name, reader.member);
  return name;
}

/** The SDK with its default settings: a channel's owner sends, and each subscriber has its own connection. */
export function quayside(installation: Installation): Contender {
  return {
    name: 'Quayside',
    async open({ subscribers, onMessage }) {
      const owner = await newMember(installation);
      const readers: Gateway[] = [];
      while (readers.length < subscribers) readers.push(await newMember(installation));
      const channel = await newChannel(owner, readers);
      for (const [subscriber, reader] of readers.entries()) {
        await reader.receive(channel, (message) => onMessage(subscriber, message.body));
      }
      return {
        send: (body) => owner.send(channel, body),
        async close() {
          for (const reader of readers) await reader.close();
          // Not forced, so this fails if any acknowledgement is missing.
          await owner.channels.destroy(channel);
          await owner.close();
        },
      };
    },
  };
}
