import { describe, expect, test } from '@jest/globals';
import { verifyExtension } from '../../extensions/index.js';
import tracking from '../../extensions/tracking/index.js';
import { removeOld } from '../../extensions/tracking/retention.js';
import { HttpClient } from '../http/client.js';
import { password, unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { namesOf, rejectOne, trackedScene } from './tracking-scene.js';
import { takeOne, watch } from './watching.js';

const system = useSystem();

const eventsOf = async (member, id: string) =>
  (await member.tracking.timeline(id)).messages[0].events.map(({ event, member }) =>
    [event, member].join(' ').trim(),
  );

test('the extension passes the verifier', async () => {
  expect(await verifyExtension(tracking)).toEqual({ faults: [] });
});

describe('a timeline', () => {
  test('follows a message from moderation to each recipient, who sees only its own part', async () => {
    const { owner, sender, readers, channel } = await trackedScene(system, {
      readers: 2,
      moderation: 'owner',
    });
    const [first, second] = namesOf(readers);
    const { id } = await sender.send(channel, 'An application');
    await expect(readers[0].tracking.timeline(id)).rejects.toMatchObject({ code: 'forbidden' });
    await owner.held.approve(channel, id);
    await takeOne(readers[0], channel);
    const story = ['sent', 'held', 'approved', 'published', `delivered ${first}`, `acknowledged ${first}`];
    await eventually(async () => expect(await eventsOf(sender, id)).toEqual(story));
    await rejectOne(readers[1], channel, 'Unreadable');
    story.push(`delivered ${second}`, `dead-lettered ${second}`);
    await eventually(async () => expect(await eventsOf(system.admin, id)).toEqual(story));

    const [own] = (await readers[0].tracking.timeline(id)).messages;
    expect(own.events.map(({ event }) => event)).toEqual(['sent', 'published', 'delivered', 'acknowledged']);
    expect(JSON.stringify(own)).not.toContain(second);
  });

  test('shows a rejection with its reason, and a backlog that was discarded', async () => {
    const { owner, sender, reader, channel } = await trackedScene(system, { moderation: 'owner' });
    const rejected = await sender.send(channel, 'Incomplete');
    await owner.held.reject(channel, rejected.id, 'No plan');
    const [{ events }] = (await sender.tracking.timeline(rejected.id)).messages;
    expect(events.at(-1)).toMatchObject({ event: 'rejected', by: 'moderation', reason: 'No plan' });
    expect(JSON.stringify(await system.admin.tracking.timeline(rejected.id))).not.toContain('No plan');

    const { id } = await owner.send(channel, 'Never read');
    await owner.subscriptions.remove(channel, reader.member, { force: true });
    await eventually(async () =>
      expect(await eventsOf(owner, id)).toEqual(['sent', 'published', `discarded ${reader.member}`]),
    );
  });

  test('crosses composed channels, from either end, and hides those of others', async () => {
    const { owner, sender, reader, channel } = await trackedScene(system);
    const [clerk, middle, last] = [await system.member('clerk'), unique('middle'), unique('last')];
    for (const name of [middle, last]) {
      await owner.channels.create({ name, moderation: 'none' });
      await owner.extensions.enable(name, 'tracking');
    }
    await owner.subscriptions.set(last, clerk.member);
    await owner.extensions.enable(channel, 'composition', { to: [middle] });
    await owner.extensions.enable(middle, 'composition', { to: [last] });
    const { id } = await sender.send(channel, 'On its way', { correlationId: 'composed' });
    const copy = await takeOne(clerk, last);

    const channelsIn = async (member, start: string) =>
      (await member.tracking.timeline(start)).messages.map((message) => message.channel);
    await eventually(async () => expect(await channelsIn(sender, id)).toEqual([channel, middle, last]));
    expect(await channelsIn(owner, copy.id)).toEqual([channel, middle, last]);
    expect(await channelsIn(reader, id)).toEqual([channel]);
    expect(await channelsIn(clerk, copy.id)).toEqual([last]);
    expect(await all(sender.tracking.search('composed'))).toMatchObject([
      { id },
      { copyOf: { id, channel, extension: 'composition' } },
      { id: copy.id },
    ]);
  });
});

test('a search pages through one correlation id, and finds only what the caller may know', async () => {
  const { owner, sender, reader, channel } = await trackedScene(system);
  const correlationId = "50% of O'Neill's / case?";
  const sends = Array.from({ length: 12 }, (_, index) =>
    sender.send(channel, index, {
      correlationId: index % 2 ? correlationId : 'other',
      idempotencyKey: `k${index}`,
    }),
  );
  const ids = (await Promise.all(sends)).filter((_, index) => index % 2).map(({ id }) => id);
  const found = async (member) => (await all(member.tracking.search(correlationId))).map(({ id }) => id);
  await eventually(async () => expect(await found(reader)).toEqual(ids));

  const http = await new HttpClient(system.url).as(sender.member, password);
  const path = `/v1/tracking/messages?limit=4&correlationId=${encodeURIComponent(correlationId)}`;
  const first = (await http.call('GET', path)).json;
  const second = (await http.call('GET', `${path}&after=${first.next}`)).json;
  expect([first, second].map(({ items }) => items.map(({ id }) => id))).toEqual([
    ids.slice(0, 4),
    ids.slice(4),
  ]);

  const latecomer = await system.member('latecomer');
  expect(await found(latecomer)).toEqual([]);
  await owner.subscriptions.set(channel, latecomer.member);
  expect(await found(latecomer)).toEqual([]);
});

describe('receipts', () => {
  const receipted = (notices, recipient: string) =>
    notices
      .bodiesOf('quayside.tracking.receipt')
      .filter((receipt) => receipt.recipient === recipient)
      .flatMap(({ ids }) => ids);

  test('name every acknowledged message once for each recipient, in few notices', async () => {
    const settings = { receipts: true };
    const { owner, sender, readers, channel, notices } = await trackedScene(system, { readers: 2, settings });
    await owner.subscriptions.set(channel, sender.member, { right: 'use' });
    const sent = await Promise.all(Array.from({ length: 2500 }, (_, index) => sender.send(channel, index)));
    for (const member of [sender, ...readers]) await watch(member, channel);
    for (const { member } of readers)
      await eventually(() => expect(receipted(notices, member)).toEqual(sent.map(({ id }) => id)));
    expect(receipted(notices, sender.member)).toEqual([]);
    expect(notices.messages.length).toBeLessThan(100);
  });

  test('otherwise come for messages that ask, and for a dead letter only once it is redriven', async () => {
    const { sender, reader, channel, notices } = await trackedScene(system);
    const asking = { headers: { receipt: 'true' } };
    const [failed, , asked] = await Promise.all(
      [asking, {}, asking].map((options) => sender.send(channel, '', options)),
    );
    await rejectOne(reader, channel, 'Not now');
    await watch(reader, channel);
    await eventually(() => expect(receipted(notices, reader.member)).toEqual([asked.id]));
    await reader.deadLetters.redrive(channel, reader.member, { all: true });
    await eventually(() => expect(receipted(notices, reader.member)).toEqual([asked.id, failed.id]));
    expect((await eventsOf(sender, failed.id)).slice(2)).toEqual(
      ['dead-lettered', 'redriven', 'delivered', 'acknowledged'].map((event) => `${event} ${reader.member}`),
    );
  });
});

test('old rows are removed, but not those of a message that is undelivered or awaited', async () => {
  const { sender, reader, channel, notices } = await trackedScene(system);
  const sent = [];
  for (const correlationId of ['done', 'awaited', 'undelivered'])
    sent.push(await sender.send(channel, '', { correlationId }));
  await sender.tracking.attach(sent[1].id, { expect: 'reply', withinSeconds: 3600 });
  for (let taken = 0; taken < 2; taken++) await takeOne(reader, channel);
  await eventually(async () =>
    expect(await eventsOf(sender, sent[1].id)).toContain(`acknowledged ${reader.member}`),
  );

  const times = { runs: 'at', sightings: 'at', mailboxes: 'needed_at', conditions: 'ended_at' };
  for (const [table, time] of Object.entries(times))
    await system.query(`UPDATE tracking_${table} SET ${time} = ${time} - interval '31 days'`);
  await removeOld(system);
  const counts = ['done', 'awaited', 'undelivered'].map(
    async (id) => (await all(sender.tracking.search(id))).length,
  );
  expect(await Promise.all(counts)).toEqual([0, 1, 1]);
  expect(
    await system.query('SELECT FROM tracking_keys WHERE run NOT IN (SELECT position FROM tracking_runs)'),
  ).toEqual([]);
  expect(await system.query(`SELECT FROM tracking_sightings WHERE at < now() - interval '1 day'`)).toEqual(
    [],
  );
  await reader.send(sender.mailbox, 'At last', { correlationId: 'awaited' });
  await notices.untilNotices('tracking.met', [{ messageId: sent[1].id }]);
});
