import { expect, test } from '@jest/globals';
import type { Gateway, NewChannel, Right } from '../../sdk/index.js';
import { collect, expectArrival } from '../faults/scene.js';
import { unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';

const system = useSystem();
const members = (...stems: string[]) => Promise.all(stems.map((stem) => system.member(stem)));

async function channelOf(
  owner: Gateway,
  rights: [Gateway, Right][] = [],
  settings: Partial<NewChannel> = {},
) {
  const name = unique('channel');
  await owner.channels.create({ name, moderation: 'none', ...settings });
  for (const [{ member }, right] of rights) await owner.subscriptions.set(name, member, { right });
  return name;
}

test("handing a channel over does not put the heir's rights behind its composition", async () => {
  const [city, former] = await members('city', 'former');
  const secret = await channelOf(city, [[former, 'read']], { allowUnread: true });
  const tap = await channelOf(former, [[former, 'read']]);
  await former.extensions.enable(tap, 'composition', { from: [secret] });
  await city.subscriptions.remove(secret, former.member);
  const received = await collect(former, tap);
  await former.channels.update(tap, { owner: city.member });
  await city.send(secret, 'not meant for it');
  expect((await city.extensions.get(tap, 'composition')).lapse).toContain('must save the settings again');

  await city.extensions.enable(tap, 'composition');
  await city.send(secret, 'meant');
  await expectArrival(received, ['meant']);
});

test("a copy that a third member has passed on is not its sender's step in a process", async () => {
  const [city, fire, applicant] = await members('city', 'fire', 'applicant');
  const cases = await channelOf(city, [
    [city, 'read'],
    [applicant, 'write'],
  ]);
  const steps = { application: { type: 'application' }, opinion: { type: 'opinion', sender: fire.member } };
  await city.extensions.enable(cases, 'process', { steps, pattern: 'application, opinion' });
  const own = await channelOf(applicant, [[fire, 'write']]);
  await applicant.extensions.enable(own, 'transformation', { resultType: 'opinion' });
  await applicant.extensions.enable(own, 'composition', { to: [cases] });
  const mail = await collect(applicant, applicant.mailbox);

  await applicant.send(cases, '', { type: 'application', correlationId: 'B-1' });
  await fire.send(own, 'We have your letter', { correlationId: 'B-1' });
  await eventually(() => expect(mail.map(({ type }) => type)).toContain('quayside.message.rejected'));
  expect((await city.cases.get(cases, 'B-1')).status).toBe('open');
});

test("copies that wait on a reader's channel do not use up their sender's storage", async () => {
  const [city, reader] = await members('city', 'reader');
  await system.admin.members.setQuotas(city.member, { storageBytes: 1000 });
  const source = await channelOf(city, [[reader, 'read']]);
  const slow = await channelOf(reader, [[reader, 'read']]);
  await reader.extensions.enable(slow, 'composition', { from: [source] });
  await reader.extensions.enable(slow, 'scheduling', { messagesPerSecond: 0.001 });
  await city.send(source, 'x'.repeat(5000));
  const attachments = [{ name: 'note', data: 'small' }];
  expect((await city.send(source, '', { attachments })).status).toBe('published');
});

test('a link that has lapsed still counts towards a cycle, and none may copy twice', async () => {
  const [north, south] = await members('north', 'south');
  const [first, second] = [
    await channelOf(north, [[south, 'use']]),
    await channelOf(south, [[north, 'write']]),
  ];
  await north.extensions.enable(first, 'composition', { to: [second] });
  await expect(south.extensions.enable(second, 'composition', { from: [first] })).rejects.toThrow(
    'copies the same messages',
  );
  await south.subscriptions.remove(second, north.member);
  await expect(south.extensions.enable(second, 'composition', { to: [first] })).rejects.toThrow('cycle');
});

test('settings that merely look like a pin do not keep a resource from being deleted', async () => {
  const [keeper, other] = await members('keeper', 'other');
  const name = unique('schema');
  await keeper.resources.upload(name, { entry: 'a.json', files: { 'a.json': '{"type": "object"}' } });
  await other.extensions.enable(await channelOf(other), 'scheduling', { priorities: { [`${name}:1`]: 1 } });
  await expect(keeper.resources.delete(name)).resolves.toBeUndefined();
});

test('joins that nobody can read are each held in turn, and an open one keeps its channel from being destroyed', async () => {
  const [city] = await members('city');
  const from = [await channelOf(city), await channelOf(city)];
  const joined = await channelOf(city);
  await city.extensions.enable(joined, 'composition', { from, join: { timeoutSeconds: 600 } });
  const expectHeld = (correlationId: string) =>
    eventually(async () => {
      const held = await all(city.held.list(joined));
      expect(held).toMatchObject([{ correlationId }]);
      return held[0].id;
    });
  for (const source of from) await city.send(source, '', { correlationId: 'one' });
  const first = await expectHeld('one');
  for (const source of from) await city.send(source, '', { correlationId: 'two' });
  await eventually(async () =>
    expect(await system.query('SELECT FROM pending WHERE approved AND due_at IS NULL')).toHaveLength(1),
  );
  await city.held.reject(joined, first);
  await city.held.reject(joined, await expectHeld('two'));

  await city.send(from[0], '', { correlationId: 'three' });
  await expect(city.channels.destroy(joined)).rejects.toMatchObject({ code: 'undelivered_messages' });
});
