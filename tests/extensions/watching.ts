import { expect } from '@jest/globals';
import type { Gateway, Target } from '../../sdk/index.js';
import { eventually } from '../support/waiting.js';

/** Receives and acknowledges from now on, and keeps what comes. */
export async function watch(member: Gateway, target: Target = member.mailbox) {
  const messages = [];
  await member.receive(target, (message) => void messages.push(message), { onError: () => {} });
  const bodiesOf = (type: string) =>
    messages.filter((message) => message.type === type).map((message) => message.json());
  return {
    messages,
    bodiesOf,
    texts: () => messages.filter(({ sender }) => sender !== 'quayside').map((message) => message.text()),
    /** Waits until the notices of a type are these. */
    untilNotices: (type: string, expected: object[]) =>
      eventually(() => expect(bodiesOf(`quayside.${type}`)).toMatchObject(expected)),
  };
}

/** Waits for the next message, and acknowledges it. */
export async function takeOne(member: Gateway, target: Target) {
  for await (const message of member.messages(target)) {
    await message.acknowledge();
    return message;
  }
  throw new Error('The connection was closed');
}
