import { randomBytes } from 'node:crypto';
import { Link, type Payload } from '../../../sdk/protocol/link.js';
import { socketPath } from '../../../sdk/protocol/operations.js';
import type { Actor, World } from '../world.js';
import { members, type Rule, writers } from './rule.js';

export type SocketAttempt = Payload & { after?: () => Promise<unknown> };

const pull = { channel: 'sockets', receiver: 1, after: 0, maxMessages: 1, maxBytes: 1000 };
const newId = () => randomBytes(16).toString('base64url');

export function openLink({ url, token = '' }: Actor) {
  return Link.open(new URL(socketPath, url), token);
}

/** A message that `reader` has been handed, on a socket that stays open until the call is made. */
function handed(more: (sequence: number) => object) {
  return async (world: World, reader: Actor): Promise<SocketAttempt> => {
    await world.publish('sockets');
    const link = await openLink(reader);
    const { value, batches } = await link.call('pull', { value: pull });
    const [{ sequence }] = batches as unknown as { sequence: number }[];
    const after = () => (link.close('done'), link.ended);
    return { value: { ...(value as object), sequence, reason: 'No', ...more(sequence) }, after };
  };
}

export const socketRules: Record<string, Rule<SocketAttempt>> = {
  time: { who: members, call: () => ({ value: {} }) },
  leave: { who: members, call: () => ({ value: { receiver: 1 } }) },
  collect: {
    who: members,
    call: () => ({ value: { caller: newId(), taken: [], declined: [], holding: [], waits: false } }),
  },
  send: {
    who: writers,
    call: () => ({
      value: { channel: 'calls', producer: newId(), number: 0, round: 0 },
      batches: [{ headers: [{ contentType: 'text/plain' }], sizes: [2], bodies: Buffer.from('Hi') }],
    }),
  },
  check: { who: ['reader'], call: () => ({ value: { channel: 'sockets' } }) },
  pull: { who: ['reader'], call: async (world) => (await world.publish('sockets'), { value: pull }) },
  acknowledge: { who: ['reader'], call: handed((sequence) => ({ ranges: [[sequence, sequence]] })) },
  ...Object.fromEntries(
    ['resume', 'reject', 'fail'].map((name) => [name, { who: ['reader'], call: handed(() => ({})) }]),
  ),
};
