import type { Acknowledgement, Delivery, RightChange, Send } from '../../bench/chaos/checker/history.js';

const channel = 'orders';
const clerk = { channel, member: 'clerk', instance: 'clerk' };

function message(number: number) {
  return {
    channel,
    sender: 'fire',
    number,
    sequence: number,
    id: `id-${number}`,
    digest: `digest-${number}`,
  };
}

export function sent(number: number, changes: Partial<Send> = {}): Send {
  const times = { startedAt: 100 * number, at: 100 * number + 5 };
  return { kind: 'send', door: 'sdk', status: 'published', ...message(number), ...times, ...changes };
}

export function delivered(number: number, changes: Partial<Delivery> = {}): Delivery {
  return {
    kind: 'delivery',
    ...clerk,
    ...message(number),
    redelivered: false,
    at: 100 * number + 10,
    ...changes,
  };
}

export function acknowledged(sequence: number, at: number): Acknowledgement {
  return { kind: 'acknowledgement', ...clerk, sequences: [sequence], at };
}

export function granted(member: string, right: RightChange['right'], startedAt = 0): RightChange {
  return { kind: 'grant', channel, member, right, startedAt, at: startedAt + 1 };
}

export function revoked(member: string, right: RightChange['right'], startedAt: number): RightChange {
  return { ...granted(member, right, startedAt), kind: 'revocation' };
}
