import { describe, expect, test } from '@jest/globals';
import alliances from '../../extensions/alliances/index.js';
import { verifyExtension } from '../../extensions/index.js';
import { unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { allianceOf, allianceScene } from './alliance-scene.js';
import { takeOne, watch } from './watching.js';

const system = useSystem();
const failsAs = (call: Promise<unknown>, code: string, text = '') =>
  expect(call).rejects.toMatchObject({ code, message: expect.stringContaining(text) });

test('the extension passes the verifier', async () => {
  expect(await verifyExtension(alliances)).toEqual({ faults: [] });
});

describe('forming an alliance', () => {
  test('nobody is in it without an invitation and its own consent', async () => {
    const [fire, police, stranger] = await Promise.all(
      ['fire', 'police', 'other'].map((s) => system.member(s)),
    );
    const [leaders, invitees] = [await watch(fire), await watch(police)];
    const { name, ...founded } = await fire.alliances.found({
      name: unique('rescue'),
      invite: [police.member],
    });
    expect(founded).toMatchObject({ leader: fire.member, allies: [fire.member], invited: [police.member] });
    await invitees.untilNotices('alliance.invited', [{ alliance: name, by: fire.member }]);
    await failsAs(stranger.alliances.join(name), 'forbidden', 'not invited');
    expect(await stranger.alliances.get(name)).not.toHaveProperty('invited');
    expect(await all(stranger.alliances.list())).toEqual([]);

    await police.alliances.leave(name);
    await leaders.untilNotices('alliance.invitation-ended', [{ member: police.member }]);
    await failsAs(police.alliances.join(name), 'forbidden');
    await fire.alliances.invite(name, police.member);
    await police.alliances.join(name);
    await leaders.untilNotices('alliance.joined', [{ member: police.member }]);
    expect(await all(police.alliances.list())).toMatchObject([
      { name, allies: [fire.member, police.member] },
    ]);
  });

  test('only the leader invites, removes others and dissolves', async () => {
    const { owner, fire, police, alliance } = await allianceScene(system);
    await failsAs(police.alliances.invite(alliance, owner.member), 'forbidden');
    await failsAs(police.alliances.remove(alliance, fire.member), 'forbidden');
    await failsAs(police.alliances.dissolve(alliance), 'forbidden');
    const removed = await watch(police);
    await fire.alliances.remove(alliance, police.member);
    await removed.untilNotices('alliance.left', [{ member: police.member, by: fire.member }]);
  });

  test('the oldest ally succeeds a leader that is unregistered, and the last to leave dissolves it', async () => {
    const { fire, police, alliance } = await allianceScene(system);
    await system.admin.members.unregister(fire.member);
    expect(await police.alliances.get(alliance)).toMatchObject({
      leader: police.member,
      allies: [police.member],
    });
    await police.alliances.leave(alliance);
    await failsAs(police.alliances.get(alliance), 'not_found');
    await failsAs(police.send({ member: alliance }, 'Anyone?'), 'not_found');
    await police.alliances.found({ name: alliance });
  });

  test("cannot take a present or former member's name, and a member founds ten at most", async () => {
    const [fire, gone] = await Promise.all([system.member('fire'), system.member('gone')]);
    await system.admin.members.unregister(gone.member);
    for (const name of [fire.member.toUpperCase(), gone.member, 'quayside'])
      await failsAs(fire.alliances.found({ name }), 'already_exists');
    const names = [];
    while (names.length < 10) names.push(await allianceOf(fire));
    await failsAs(allianceOf(fire), 'conflict', 'founded 10');
    await fire.alliances.dissolve(names[0]);
    await allianceOf(fire);
  });

  test('has no password, owns no channel and joins no other alliance', async () => {
    const { owner, fire, channel, alliance } = await allianceScene(system);
    expect(await owner.members.get(alliance)).toMatchObject({ role: 'alliance', status: 'active' });
    await failsAs(system.connect(alliance), 'unauthenticated');
    await failsAs(system.admin.members.invite(alliance), 'conflict', 'is an alliance');
    await failsAs(owner.channels.update(channel, { owner: alliance }), 'conflict', 'is an alliance');
    await failsAs(fire.alliances.found({ name: unique('outer'), invite: [alliance] }), 'conflict');
  });
});

describe('subscribed as one', () => {
  test('each ally receives its own copy from joining until leaving, and the owner is told', async () => {
    const { owner, fire, police, channel, alliance } = await allianceScene(system);
    const [health, owners] = [await system.member('health'), await watch(owner)];
    await owner.subscriptions.set(channel, alliance);
    await fire.alliances.invite(alliance, health.member);
    expect(await owner.send(channel, 'first')).toMatchObject({ recipients: 2 });
    await health.alliances.join(alliance);
    expect(await owner.send(channel, 'second')).toMatchObject({ recipients: 3 });
    expect((await takeOne(fire, channel)).text()).toBe('first');
    expect((await takeOne(health, channel)).text()).toBe('second');

    await expect(police.alliances.leave(alliance)).rejects.toMatchObject({
      code: 'undelivered_messages',
      details: { count: 2 },
    });
    await police.alliances.leave(alliance, { force: true });
    await failsAs(takeOne(police, channel), 'forbidden');
    await owners.untilNotices('alliance.changed', [
      { channel, allies: [fire.member, police.member, health.member] },
      { channel, allies: [fire.member, health.member] },
    ]);
    expect(await all(owner.subscriptions.ofChannel(channel))).toMatchObject([
      { member: alliance },
      { member: fire.member, through: [alliance], direct: false },
      { member: health.member, through: [alliance], direct: false },
    ]);
  });

  test('an ally with several ways to read gets one copy, and keeps its backlog while any is left', async () => {
    const { owner, fire, police, channel, alliance } = await allianceScene(system);
    const second = await allianceOf(police);
    for (const name of [police.member, alliance, second]) await owner.subscriptions.set(channel, name);
    expect(await owner.send(channel, 'once')).toMatchObject({ recipients: 2 });
    await owner.subscriptions.remove(channel, police.member);
    await police.alliances.leave(alliance);
    await failsAs(owner.subscriptions.remove(channel, police.member), 'conflict', 'through an alliance');
    await failsAs(police.alliances.dissolve(second), 'undelivered_messages');
    await owner.subscriptions.set(channel, police.member);
    await police.alliances.dissolve(second);
    expect((await takeOne(police, channel)).text()).toBe('once');
    expect((await takeOne(fire, channel)).text()).toBe('once');
  });

  test("an ally's own right to write is neither lost nor gained", async () => {
    const { owner, fire, police, channel, alliance } = await allianceScene(system);
    await owner.subscriptions.set(channel, police.member, { right: 'write' });
    await owner.subscriptions.set(channel, alliance, { right: 'use' });
    await failsAs(fire.send(channel, 'in my own name'), 'forbidden');
    await owner.send(channel, 'news');
    expect((await takeOne(police, channel)).text()).toBe('news');

    await failsAs(owner.subscriptions.set(channel, alliance, { right: 'write' }), 'undelivered_messages');
    await owner.subscriptions.set(channel, alliance, { right: 'write' }, { force: true });
    await failsAs(takeOne(police, channel), 'forbidden');
    expect(await police.send(channel, 'still mine')).toMatchObject({ status: 'published', recipients: 0 });
  });

  test('an ally cannot make its share a right of its own, or end the right of the others', async () => {
    const { owner, fire, police, channel, alliance } = await allianceScene(system);
    await owner.subscriptions.set(channel, alliance, { maxBacklog: 5 });
    for (const terms of [{}, { maxAttempts: 3 }])
      await police.subscriptions.set(channel, police.member, terms);
    await owner.subscriptions.set(channel, alliance, { maxBacklog: 7 });
    expect(await police.subscriptions.status(channel, police.member)).toMatchObject({
      direct: false,
      maxAttempts: 3,
      maxBacklog: 7,
    });
    await failsAs(police.subscriptions.set(channel, police.member, { right: 'read' }), 'forbidden');
    await failsAs(police.subscriptions.remove(channel, alliance), 'forbidden');
    await fire.subscriptions.remove(channel, alliance);
    expect(await all(owner.subscriptions.ofChannel(channel))).toEqual([]);
  });

  test('a channel that an alliance reads can be destroyed', async () => {
    const { owner, police, channel, alliance } = await allianceScene(system);
    await owner.subscriptions.set(channel, alliance);
    await owner.send(channel, 'unread');
    await expect(owner.channels.destroy(channel)).rejects.toMatchObject({ details: { count: 2 } });
    await owner.channels.destroy(channel, { force: true });
    await police.alliances.leave(alliance);
    expect(await all(police.subscriptions.ofMember(police.member))).toHaveLength(1);
  });
});

describe('addressed as one', () => {
  test("a message reaches each present ally's mailbox once, from its sender", async () => {
    const { owner, fire, police, alliance } = await allianceScene(system);
    const [fires, polices] = [await watch(fire), await watch(police)];
    const attachments = [{ name: 'map.txt', data: 'a map' }];
    await owner.send({ member: alliance }, 'to all', { attachments });
    await fire.send({ member: alliance }, 'to the others');
    await eventually(() => expect(polices.texts()).toEqual(['to all', 'to the others']));
    await eventually(() => police.alliances.leave(alliance));
    await owner.send({ member: alliance }, 'to those left');
    await eventually(() => expect(fires.texts()).toEqual(['to all', 'to those left']));
    await owner.send(police.mailbox, 'last');
    await eventually(() => expect(polices.texts()).toEqual(['to all', 'to the others', 'last']));

    const copy = fires.messages.find(({ sender }) => sender === owner.member);
    expect(copy.marks.via).toMatchObject({ channel: `@${alliance}`, extension: 'alliances' });
    expect(String(await copy.readAttachment(0))).toBe('a map');
    await failsAs(fire.send({ member: alliance }, 'to nobody'), 'rejected');
  });

  test('a member cannot enable the extension by itself, and is pointed to the right route', async () => {
    const { owner, fire, alliance } = await allianceScene(system);
    const settings = { allies: [owner.member] };
    await failsAs(
      fire.extensions.enable(fire.mailbox, 'alliances', settings),
      'invalid_request',
      '/v1/alliances',
    );
    await failsAs(fire.extensions.enable({ member: alliance }, 'alliances', settings), 'forbidden');
  });
});
