import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { check } from '../../bench/chaos/checker/check.js';
import { type Event, readHistory } from '../../bench/chaos/checker/history.js';
import { acknowledged, delivered, granted, revoked, sent } from './events.js';

/** Fire writes and the clerk reads. Message n is sent at 100 n, answered 5 later and delivered 10 later. */
const cast = [granted('fire', 'write'), granted('clerk', 'read')];

function violations(events: Event[]) {
  return Object.fromEntries(
    Object.entries(check([...cast, ...events]).violations).filter(([, count]) => count > 0),
  );
}

const unplaced = { sequence: undefined };
const moderated = { ...granted('police', 'write'), moderated: true };
const police = { sender: 'police' };
const guest = { member: 'guest', instance: 'guest' };
const standby = { instance: 'standby' };
const again = { at: 150, redelivered: true };
const first = [sent(1), delivered(1)];
const second = [sent(2), delivered(2)];

const link: Event[] = [
  { kind: 'link', from: 'orders', channel: 'copies', at: 0 },
  { ...granted('clerk', 'read'), channel: 'copies' },
];
const copy = (number: number, changes = {}) =>
  delivered(number, { channel: 'copies', id: `copy-${number}`, copyOf: `id-${number}`, ...changes });
const trail = (...numbers: number[]): Event => ({
  kind: 'trail',
  channel: 'orders',
  published: numbers.map((number) => [`id-${number}`, number]),
  at: 900,
});

const forbidden: Record<string, Record<string, Event[]>> = {
  'wrong copy': {
    'a message that is never copied': [...link, ...first, ...second, copy(2)],
    'a message that is copied twice': [...link, ...first, copy(1), copy(1, { sequence: 2 })],
    'a copy with another body': [...link, ...first, copy(1, { digest: 'other' })],
    'copies in another order': [
      ...link,
      ...first,
      ...second,
      copy(2, { sequence: 1 }),
      copy(1, { sequence: 2, at: 300 }),
    ],
  },
  'wrong audit trail': {
    'a trail that lacks a message': [...first, ...second, trail(1)],
    'a trail that has one twice': [...first, trail(1, 1)],
  },
  loss: {
    'a published message that never arrives': [sent(1), ...second],
    'a queued message that never arrives': [sent(1, { status: 'queued', ...unplaced })],
    'a held message that was not rejected and never arrives': [sent(1, { status: 'held', ...unplaced })],
    'an unconfirmed message that only one subscriber gets': [
      granted('guest', 'read'),
      sent(1, { status: 'unknown', ...unplaced }),
      delivered(1),
    ],
    'a hole before a revocation': [
      granted('guest', 'read'),
      ...first,
      ...second,
      delivered(2, guest),
      revoked('guest', 'read', 300),
    ],
  },
  reordering: {
    "a sender's messages numbered out of order": [
      sent(1, { sequence: 2 }),
      sent(2, { sequence: 1 }),
      delivered(2, { sequence: 1 }),
      delivered(1, { sequence: 2, at: 220 }),
    ],
    'a subscriber that gets a later message first': [sent(1), ...second, delivered(1, { at: 220 })],
    'two messages with one sequence': [
      ...first,
      sent(2, { sequence: 1 }),
      delivered(2, { sequence: 1, redelivered: true }),
    ],
  },
  'double publication': {
    'a message delivered under two sequences': [...first, delivered(1, { sequence: 2, at: 150 })],
    'a resend with another outcome': [...first, sent(1, { sequence: 2, at: 150 })],
    'a message with two ids': [sent(1), delivered(1, { id: 'other' })],
  },
  corruption: {
    'a changed body': [sent(1), delivered(1, { digest: 'other' })],
    'a message that nobody sent': [delivered(1)],
  },
  'delivery without the right': {
    'a stranger': [...first, delivered(1, guest)],
    'the sender itself': [granted('fire', 'read'), ...first, delivered(1, { member: 'fire' })],
    'a message from before the grant': [
      ...first,
      granted('guest', 'read', 120),
      delivered(1, { ...guest, at: 150 }),
    ],
    'a message sent after the revocation': [
      granted('guest', 'read'),
      revoked('guest', 'read', 50),
      ...first,
      delivered(1, guest),
    ],
    'a backlog asked for after the revocation': [
      granted('guest', 'read'),
      ...first,
      revoked('guest', 'read', 120),
      delivered(1, { ...guest, askedAt: 140, at: 150 }),
    ],
    'a sender whose right was revoked': [revoked('fire', 'write', 50), ...first],
    'a message that was refused': [sent(1, { status: 'refused', ...unplaced }), delivered(1)],
    'a message that was not yet approved': [
      moderated,
      sent(1, police),
      delivered(1, police),
      { kind: 'approval', ids: ['id-1'], at: 120 },
    ],
  },
  'unmarked redelivery': {
    'to the same instance': [...first, delivered(1, { at: 150 })],
    'to a standby': [...first, delivered(1, { ...standby, at: 150 })],
    'after a marked one': [sent(1), delivered(1, { redelivered: true }), delivered(1, { at: 150 })],
  },
  'redelivery after acknowledgement': {
    'to the same instance': [...first, acknowledged(1, 120), delivered(1, again)],
    'to another that asked later': [
      ...first,
      acknowledged(1, 120),
      delivered(1, { ...again, ...standby, askedAt: 130 }),
    ],
  },
  'stall or crash': { 'an incident': [...first, { kind: 'incident', description: 'A crash', at: 200 }] },
};

const allowed: Record<string, Event[]> = {
  'plain delivery': [...first, ...second],
  'a marked redelivery before the acknowledgement is confirmed': [
    ...first,
    delivered(1, again),
    acknowledged(1, 160),
  ],
  'a resend with the first outcome': [...first, sent(1, { at: 150 })],
  'an unconfirmed message that nobody gets': [sent(1, { status: 'unknown', ...unplaced }), ...second],
  'a rejected message that nobody gets': [
    moderated,
    sent(1, { ...police, status: 'held', ...unplaced }),
    { kind: 'rejection', ids: ['id-1'], at: 120 },
    ...second,
  ],
  'an approved message': [
    moderated,
    sent(1, police),
    { kind: 'approval', ids: ['id-1'], at: 107 },
    delivered(1, police),
  ],
  'a backlog that a revocation discards': [granted('guest', 'read'), ...first, revoked('guest', 'read', 120)],
  'a thawed instance that handles what it had fetched': [
    sent(1),
    delivered(1, { redelivered: true }),
    acknowledged(1, 120),
    delivered(1, { ...standby, at: 150 }),
  ],
};

describe.each(Object.entries(forbidden))('%s', (violation, histories) => {
  test.each(Object.entries(histories))('%s', (_name, events) => {
    expect(violations(events)).toEqual({ [violation]: 1 });
    expect(check([...cast, ...events]).passed).toBe(false);
  });
});

test.each(Object.entries(allowed))('allows %s', (_name, events) => {
  expect(violations(events)).toEqual({});
  expect(check([...cast, ...events]).passed).toBe(true);
});

test('a history in which nothing was delivered does not pass', () => {
  expect(check(cast).passed).toBe(false);
});

test('recovery lasts until a message that was sent after the fault has arrived', () => {
  const fault: Event = { kind: 'fault', name: 'kill gateway', target: 'gateway-1', startedAt: 150, at: 1150 };
  const late = [sent(1), delivered(1, { at: 160 }), sent(2), delivered(2, { at: 3150 })];
  const [recovery] = check([...cast, fault, ...late]).recoveries;
  expect(recovery.sdk).toEqual({ seconds: 3, flow: 'fire > orders > clerk' });
  expect(recovery.afterRepair.seconds).toBe(Infinity);
});

test("a webhook's recovery is told apart from that of other receivers", () => {
  const fault: Event = { kind: 'fault', name: 'kill receiver', target: 'clerk', startedAt: 50, at: 60 };
  const [recovery] = check([...cast, fault, sent(1), delivered(1, { at: 2050, isPushed: true })]).recoveries;
  expect(recovery).toMatchObject({ webhook: { seconds: 2 }, sdk: { seconds: 0 } });
});

test('a line that a kill left unfinished is passed over', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'quayside-history-'));
  await writeFile(join(folder, 'clerk.jsonl'), `${JSON.stringify(delivered(1))}\n{"kind":"deli`);
  const events = await readHistory(folder).finally(() => rm(folder, { recursive: true }));
  expect(events).toEqual([delivered(1)]);
});

test('the checker imports only itself and Node', async () => {
  const folder = new URL('../../bench/chaos/checker/', import.meta.url);
  const sources = await Promise.all(
    (await readdir(folder)).map((file) => readFile(new URL(file, folder), 'utf8')),
  );
  const imports = [...sources.join().matchAll(/from '(.+?)'/g)].map(([, name]) => name);
  expect(imports).toContain('./ledger.js');
  expect(imports.filter((name) => !/^(node:|\.\/)/.test(name))).toEqual([]);
});
