import { expect, test } from '@jest/globals';
import { expectArrival, numerals } from '../faults/scene.js';
import { HttpClient } from '../http/client.js';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { useWorkbench } from './workbench.js';

const { system, channelWith } = useWorkbench();
const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000);

test('a priority or a time is refused where scheduling is off, rather than ignored', async () => {
  const { writer, channel } = await channelWith({});
  for (const options of [{ priority: 3 }, { deliverAt: inSeconds(60) }])
    await expect(writer.send(channel, 'a', options)).rejects.toThrow('need the extension scheduling');
});

test('a message is published at its time and not before, marked, and holds up no later one', async () => {
  const { writer, channel, reader } = await channelWith({ scheduling: {} }, { allowUnread: true });
  const deliverAt = inSeconds(2);
  const { id, status } = await writer.send(channel, 'later', { deliverAt });
  expect([status, (await writer.track(id)).status]).toEqual(['scheduled', 'scheduled']);
  expect(await writer.send(channel, 'now')).toMatchObject({ status: 'published', sequence: 1 });
  await eventually(async () =>
    expect((await writer.track(id)).recipients).toEqual([{ member: reader.member, status: 'acknowledged' }]),
  );
  const [{ at, headers }] = await system.query(
    `SELECT recorded_at AS at, headers FROM journal WHERE stream = $1 AND sequence = 2`,
    [id.split('.')[0]],
  );
  expect(at >= deliverAt).toBe(true);
  expect(headers[0].deliverAt).toBe(deliverAt.toISOString());
});

test('its sender can cancel it, and it outlasts the extension', async () => {
  const { owner, writer, channel, received } = await channelWith({ scheduling: {} });
  const cancelled = await writer.send(channel, 'cancelled', { deliverAt: inSeconds(3) });
  await writer.send(channel, 'kept', { deliverAt: inSeconds(3) });
  expect((await writer.withdraw(cancelled.id)).status).toBe('withdrawn');
  await owner.extensions.disable(channel, 'scheduling');
  await expectArrival(received, ['kept']);
});

test('approved messages go out by priority, then in their order; an early one waits for its time', async () => {
  const { owner, writer, channel, received } = await channelWith(
    { scheduling: { priorities: { alarm: 9 } } },
    { moderation: 'owner' },
  );
  const early = await writer.send(channel, 'tomorrow', { deliverAt: inSeconds(86_400), priority: 9 });
  for (const [text, options] of Object.entries({
    a: {},
    b: { priority: 5 },
    c: {},
    d: { type: 'alarm' },
    e: { priority: 5 },
  }))
    await writer.send(channel, text, options);
  await owner.held.approveMany(channel, { all: true });
  await expectArrival(received, ['d', 'b', 'e', 'a', 'c']);
  expect(received.map(({ priority, marks }) => marks?.scheduling?.priority ?? priority)).toEqual([
    9,
    5,
    5,
    undefined,
    undefined,
  ]);
  expect((await writer.track(early.id)).status).toBe('scheduled');
});

test('a pace holds messages back in order, and an urgent one goes first', async () => {
  const { owner, writer, channel, received } = await channelWith({
    scheduling: { messagesPerSecond: 0.001 },
  });
  const sent = await Promise.all(numerals(30).map((text) => writer.send(channel, text)));
  await writer.send(channel, 'urgent', { priority: 1 });
  expect(new Set(sent.map(({ status }) => status))).toEqual(new Set(['scheduled']));
  expect(received).toEqual([]);
  await owner.extensions.enable(channel, 'scheduling', { messagesPerSecond: 10 });
  await expectArrival(received, ['urgent', ...numerals(30)]);
  const [{ most }] = await system.query(
    `SELECT max(count)::integer AS most FROM journal WHERE sequence IS NOT NULL AND stream = $1`,
    [sent[0].id.split('.')[0]],
  );
  expect(most).toBeLessThanOrEqual(12);
});

test('what cannot be meant is refused, naming the cause', async () => {
  const { writer, channel } = await channelWith({ scheduling: { maxPriority: 3, maxDelayDays: 1 } });
  for (const [options, cause] of [
    [{ priority: 4 }, 'must not be above 3'],
    [{ priority: 1.5 }, 'whole number from 0 to 9'],
    [{ deliverAt: inSeconds(2 * 86_400) }, 'more than 1 days ahead'],
    [{ deliverAt: '2030-01-31T09:00:00' }, 'with an offset'],
    [{ deliverAt: '2030-02-30T09:00:00Z' }, 'with an offset'],
    [{ deliverAt: inSeconds(600), expiresInSeconds: 60 }, 'would expire'],
  ] as const)
    await expect(writer.send(channel, 'a', options)).rejects.toThrow(cause);
});

test('HTTP takes both as headers, and a time with any offset', async () => {
  const { writer, channel, received } = await channelWith({ scheduling: {} });
  const client = await new HttpClient(system.url).as(writer.member, password);
  const send = (time: string) =>
    client.call('POST', `/v1/channels/${channel}/messages`, {
      body: 'a',
      headers: { 'quayside-priority': '2', 'quayside-deliver-at': time },
    });
  expect(await send(inSeconds(600).toISOString())).toMatchObject({
    status: 202,
    json: { status: 'scheduled' },
  });
  expect((await send('2020-01-01T01:00:00+01:00')).status).toBe(201);
  await expectArrival(received, ['a']);
  expect(received[0]).toMatchObject({ priority: 2, deliverAt: '2020-01-01T00:00:00.000Z' });
});

test('a time stands though a step has failed on the message, and scheduling is gone when it is approved', async () => {
  const { owner, writer, channel } = await channelWith({ unruly: {}, scheduling: {} });
  const { id } = await writer.send(channel, 'tomorrow', { type: 'throw', deliverAt: inSeconds(86_400) });
  for (const name of ['unruly', 'scheduling']) await owner.extensions.disable(channel, name);
  await owner.held.approve(channel, id);
  await eventually(async () => expect((await writer.track(id)).status).toBe('scheduled'));
});
