import { randomUUID } from 'node:crypto';
import { connect, type ConnectOptions, type Gateway, generateKeys, type SendOptions } from '../sdk/index.js';
import type { Installation } from './installation.js';
import { perStrand } from './strands.js';
import type { Contender, Route } from './workload.js';

export const password = randomUUID();

/** Registers a member under a new name, and connects as it. */
export async function newMember(
  { admin, gateway }: Installation,
  keys?: ConnectOptions['keys'],
): Promise<Gateway> {
  const credentials = { name: randomUUID(), password };
  await admin.members.register(credentials);
  const member = await connect({
    url: gateway.url,
    member: credentials.name,
    password,
    keys,
  });
  if (keys) await member.keys.register();
  return member;
}

export async function newChannel(owner: Gateway, readers: Gateway[]): Promise<string> {
  const name = randomUUID();
  await owner.channels.create({ name });
  for (const reader of readers) await owner.subscriptions.set(name, reader.member);
  return name;
}

/** A way to send, other than the SDK. */
export type Entrance = (url: string, member: string, channel: string) => Promise<Route>;

/** A way to receive, other than the SDK. It resolves to a function that stops it once all is acknowledged. */
export type Exit = (
  url: string,
  reader: Gateway,
  channel: string,
  onBody: (body: Buffer) => void,
) => Promise<() => Promise<void>>;

/** How a contender differs from a bare channel. */
export interface Variant {
  name?: string;
  hasKeys?: boolean;
  /** The gateway of the subscribers, if it is not the sender's. */
  readersAt?: Installation['gateway'];
  prepare?(owner: Gateway, channel: string): Promise<unknown>;
  /** Who sends, and to which channel, unless the owner does to the one that is read. */
  enter?(owner: Gateway, channel: string, url: string): Promise<{ sender?: Gateway; target?: string }>;
  entrance?: Entrance;
  exit?: Exit;
  optionsFor?(number: number): SendOptions;
}

const bySdk: Exit = async (_url, reader, channel, onBody) => {
  const receiver = await reader.receive(channel, ({ body }) => onBody(body));
  return () => receiver.close();
};

/** The SDK with its default settings: a channel's owner sends, and each subscriber has its own connection. */
export function quayside(installation: Installation, variant: Variant = {}): Contender {
  const member = async (gateway = installation.gateway): Promise<Gateway> =>
    newMember({ ...installation, gateway }, variant.hasKeys ? await generateKeys() : undefined);
  return {
    name: variant.name ?? 'Quayside',
    async open(audience) {
      const owner = await member();
      const readers: Gateway[] = [];
      while (readers.length < audience.subscribers) readers.push(await member(variant.readersAt));
      const { url } = installation.gateway;
      const { entrance, exit = bySdk } = variant;
      const stops: (() => Promise<void>)[] = [];
      const ways = await perStrand(audience, 'channels', async () => {
        const channel = await newChannel(owner, readers);
        await variant.prepare?.(owner, channel);
        const entry = await variant.enter?.(owner, channel, url);
        for (const [subscriber, reader] of readers.entries())
          stops.push(await exit(url, reader, channel, (body) => audience.onMessage(subscriber, body)));
        return { channel, sender: entry?.sender ?? owner, target: entry?.target ?? channel };
      });
      const door = await entrance?.(url, owner.member, ways.at(0).target);
      const writers =
        !door && !variant.exit && audience.strands?.kind === 'senders'
          ? await perStrand(audience, 'senders', () => newWriter(member, owner, ways.at(0).channel))
          : undefined;
      let sent = 0;
      return {
        send(body, strand) {
          if (door) return door.send(body, strand);
          const { sender, target } = ways.at(strand);
          return (writers?.at(strand) ?? sender).send(target, body, variant.optionsFor?.(sent++));
        },
        async close() {
          await door?.close();
          await Promise.all(stops.map((stop) => stop()));
          for (const reader of readers) await reader.close();
          // Not forced, so this fails if any acknowledgement is missing.
          for (const name of new Set(ways.all.flatMap(({ target, channel }) => [target, channel])))
            await owner.channels.destroy(name);
          const senders = [owner, ...ways.all.map(({ sender }) => sender), ...(writers?.all ?? [])];
          await Promise.all(senders.map((sender) => sender.close()));
        },
      };
    },
  };
}

async function newWriter(member: () => Promise<Gateway>, owner: Gateway, channel: string): Promise<Gateway> {
  const writer = await member();
  await owner.channels.update(channel, { moderation: 'none' });
  await owner.subscriptions.set(channel, writer.member, { right: 'write' });
  return writer;
}
