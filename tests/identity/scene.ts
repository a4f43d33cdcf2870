import { afterAll, expect } from '@jest/globals';
import { connect, type ConnectOptions, type Gateway, type Notices, type Right } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { type System, unique } from '../support/system.js';

export const refusal = (code: string, message: string) => ({
  code,
  message: expect.stringContaining(message),
});

export function bearing(token: string, url: string) {
  return new HttpClient(url, `Bearer ${token}`);
}

export function whoIs(client: HttpClient) {
  return client.call('GET', '/v1/sessions/current');
}

/** Returns a `connect` whose connections last as long as the test file. */
export function useConnections() {
  const connections: Gateway[] = [];
  afterAll(() => Promise.all(connections.map((connection) => connection.close({ timeoutMs: 1000 }))));
  return async (options: ConnectOptions) => {
    const connection = await connect(options);
    connections.push(connection);
    return connection;
  };
}

/** Waits for a notice, and passes over what comes before it. */
export async function noticeTo<Type extends keyof Notices>(member: Gateway, type: Type) {
  for await (const message of member.messages(member.mailbox)) {
    if (message.type !== type) continue;
    await message.acknowledge();
    return message.json() as Notices[Type];
  }
}

export async function channelOf(owner: Gateway, rights: Record<string, Right>) {
  const { name } = await owner.channels.create({ name: unique('channel') });
  for (const [member, right] of Object.entries(rights))
    await owner.subscriptions.set(name, member, { right });
  return name;
}

export async function withoutPassword({ admin }: System) {
  return admin.members.register({ name: unique('application') });
}
