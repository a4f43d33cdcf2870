import { afterAll, expect } from '@jest/globals';
import { connect, type ConnectOptions, type Gateway, type NewChannel } from '../../sdk/index.js';
import { type System, unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';

/** A new channel, with a new owner and a new reader. */
export async function scene(system: System, settings: Partial<NewChannel> = {}) {
  const [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
  const channel = unique('channel');
  await owner.channels.create({ name: channel, ...settings });
  await owner.subscriptions.set(channel, reader.member);
  return {
    owner,
    reader,
    channel,
    sendAll: (bodies: unknown[]) => Promise.all(bodies.map((body) => owner.send(channel, body))),
    backlog: async () => (await owner.subscriptions.status(channel, reader.member)).backlog,
  };
}

/** `connect`, with the connections closed at the end of the file. Call it before `useSystem`. */
export function useConnections() {
  const opened: Gateway[] = [];
  afterAll(() => Promise.all(opened.map((gateway) => gateway.close({ timeoutMs: 1000 }))));
  return async (options: ConnectOptions) => {
    const gateway = await connect(options);
    opened.push(gateway);
    return gateway;
  };
}

/** Starts a receiver, and returns the list that it adds each message's text to. */
export async function collect(gateway: Gateway, channel: string) {
  const texts: string[] = [];
  await gateway.receive(channel, (message) => texts.push(message.text()), { onError: () => {} });
  return texts;
}

export function untilEqual(seen: unknown[], expected: unknown[]) {
  return eventually(() => expect(seen).toEqual(expected));
}

export function numbers(count: number) {
  return Array.from({ length: count }, (_, index) => index);
}

/** Holds up a handler until the test opens it. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
