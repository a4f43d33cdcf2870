import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startGateway } from '../../cli/gateway.js';
import type { AdmitStep } from '../../extensions/step.js';
import { readSettings } from '../../platform/settings.js';
import { freshEnvironment, System } from '../support/system.js';

/** Lets each case have 40 messages, on whichever channels. */
const ration: AdmitStep = {
  extension: 'ration',
  appliesTo: (channel) => channel.startsWith('rationed'),
  admit({ correlationId }, state) {
    const used = (state.get('cases', correlationId!) as number) ?? 0;
    state.set('cases', correlationId!, used + 1);
    return used < 40 ? undefined : { reject: 'The case has had its share' };
  },
};

const fragile: AdmitStep = {
  extension: 'fragile',
  appliesTo: (channel) => channel.startsWith('rationed'),
  admit({ body }) {
    if (String(body) === 'poison') throw new Error('cannot read it');
    return undefined;
  },
};

const system = new System();
beforeAll(async () => {
  system.environment = await freshEnvironment();
  for (let count = 0; count < 2; count++) {
    system.gateways.push(await startGateway(readSettings(system.environment), undefined, [ration, fragile]));
  }
  system.admin = await system.connect('admin');
});
afterAll(() => system.stop());

async function senderOn(gateway: number, name: string) {
  const sender = await system.member('sender', system.gateways[gateway].url);
  await sender.channels.create({ name, allowUnread: true });
  return (body: string, correlationId: string, idempotencyKey?: string) =>
    sender.send(name, body, { correlationId, idempotencyKey });
}

const storedFor = async (key: string) =>
  (
    await system.query('SELECT json FROM extension_state WHERE id = $1', [
      JSON.stringify(['ration', 'cases', key]),
    ])
  )[0]?.json;

test('state that two channels on two gateways share is applied exactly once for each message', async () => {
  const senders = [await senderOn(0, 'rationed-a'), await senderOn(1, 'rationed-b')];
  const outcomes = await Promise.all(
    senders.map(async (send) => {
      const statuses = [];
      for (let count = 0; count < 30; count++) {
        statuses.push(
          await send('hello', 'shared').then(
            ({ status }) => status,
            ({ details }) => details.rejectedBy,
          ),
        );
      }
      return statuses;
    }),
  );
  expect(outcomes.flat().sort()).toEqual([...Array(40).fill('published'), ...Array(20).fill('ration')]);
  expect(await storedFor('shared')).toBe('40');
});

test('a resend, or a message that a later step refuses, leaves the state alone', async () => {
  const send = await senderOn(0, 'rationed-c');
  await send('hello', 'careful', 'once');
  await send('hello', 'careful', 'once');
  await expect(send('poison', 'careful')).rejects.toMatchObject({
    code: 'rejected',
    message: 'The extension failed: cannot read it',
    details: { rejectedBy: 'fragile' },
  });
  expect(await storedFor('careful')).toBe('1');
});

test('a channel that no step applies to is not touched', async () => {
  const send = await senderOn(0, 'plain');
  expect(await send('poison', 'untouched')).toMatchObject({ status: 'published' });
  expect(await storedFor('untouched')).toBeUndefined();
});
