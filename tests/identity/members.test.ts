import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from '@jest/globals';
import { type Gateway, visit } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { password, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { bearing, channelOf, noticeTo, refusal, whoIs } from './scene.js';

describe('deputies', () => {
  const system = useSystem();

  async function office() {
    const [owner, deputy, writer, reader] = await Promise.all(
      ['owner', 'deputy', 'writer', 'reader'].map((stem) => system.member(stem)),
    );
    const channel = await channelOf(owner, { [writer.member]: 'write', [reader.member]: 'read' });
    await owner.extensions.enable(channel, 'audit');
    await owner.deputies.appoint(channel, deputy.member);
    return { owner, deputy, writer, reader, channel };
  }

  test.concurrent('hear of held messages, read them, and decide under their own name', async () => {
    const { owner, deputy, writer, reader, channel } = await office();
    const attachments = [{ name: 'plan.txt', data: 'A plan' }];
    const good = await writer.send(channel, 'Good', { attachments });
    const bad = await writer.send(channel, 'Bad');
    expect((await noticeTo(deputy, 'quayside.message.held'))?.ids).toContain(good.id);
    const asDeputy = await new HttpClient(system.url).as(deputy.member, password);
    const download = () => asDeputy.call('GET', `/v1/messages/${good.id}/attachments/0`);
    expect(String((await download()).bytes)).toBe('A plan');

    await deputy.held.approve(channel, good.id);
    await deputy.held.reject(channel, bad.id, 'Incomplete');
    expect((await reader.messages(channel).next()).value?.text()).toBe('Good');
    expect((await download()).status).toBe(403);
    expect(await noticeTo(writer, 'quayside.message.rejected')).toMatchObject({ moderator: deputy.member });
    const decisions = (await all(owner.audit.search(channel))).filter(
      ({ by, status }) => by === 'moderation' && status !== 'held',
    );
    expect(decisions).toMatchObject([
      { id: good.id, status: 'approved', moderator: deputy.member },
      { id: bad.id, status: 'rejected', moderator: deputy.member },
    ]);
  });

  test.concurrent('do not decide on their own messages', async () => {
    const { owner, deputy, writer, channel } = await office();
    await owner.subscriptions.set(channel, deputy.member, { right: 'write' });
    const { id } = await deputy.send(channel, 'Mine');
    await writer.send(channel, 'Not mine');
    await expect(deputy.held.approve(channel, id)).rejects.toMatchObject(refusal('forbidden', 'its own'));
    expect(await deputy.held.approveMany(channel, { all: true })).toEqual({ count: 1 });
    expect(await all(owner.held.list(channel))).toMatchObject([{ id }]);
  });

  test.concurrent.each<[string, (scene: Awaited<ReturnType<typeof office>>) => Promise<unknown>]>([
    ['dismissal', ({ owner, deputy, channel }) => owner.deputies.dismiss(channel, deputy.member)],
    ['a new owner', ({ owner, writer, channel }) => owner.channels.update(channel, { owner: writer.member })],
  ])('lose their office by %s', async (_cause, end) => {
    const scene = await office();
    const { deputy, channel } = scene;
    expect(await all(deputy.deputies.listOf(deputy.member))).toEqual([{ channel, member: deputy.member }]);
    await end(scene);
    expect(await all(deputy.deputies.listOf(deputy.member))).toEqual([]);
    await expect(all(deputy.held.list(channel))).rejects.toMatchObject({ code: 'forbidden' });
  });

  test.concurrent('cannot be auditors, who have no part in any channel or alliance', async () => {
    const { owner, deputy, reader, channel } = await office();
    for (const { member } of [owner, deputy, reader])
      await expect(system.admin.members.setRole(member, 'auditor')).rejects.toMatchObject(
        refusal('conflict', channel),
      );
    const { name } = await system.admin.members.register({ name: unique('auditor'), role: 'auditor' });
    for (const involve of [
      () => owner.deputies.appoint(channel, name),
      () => owner.subscriptions.set(channel, name),
      () => owner.channels.update(channel, { owner: name }),
      () => owner.alliances.found({ name: unique('alliance'), invite: [name] }),
    ])
      await expect(involve()).rejects.toMatchObject(refusal('conflict', 'is an auditor'));
  });
});

describe('administrators', () => {
  const system = useSystem();
  let second: Gateway;

  async function recover(input: string, ...args: string[]) {
    const env = { QUAYSIDE_DATABASE_URL: system.environment.QUAYSIDE_DATABASE_URL };
    const child = spawn(process.execPath, ['dist/cli/main.js', 'recover', ...args], { env });
    child.stdin.end(input);
    const [[code], said] = await Promise.all([once(child, 'exit'), text(child.stderr)]);
    return { code, said };
  }

  test('the last one that can log in cannot go', async () => {
    const { members } = system.admin;
    await members.register({ name: 'only invited', role: 'administrator' });
    const last = refusal('forbidden', 'last administrator');
    await expect(members.setRole('admin', 'user')).rejects.toMatchObject(last);
    await expect(members.unregister('admin')).rejects.toMatchObject(last);
  });

  test('a lost password is replaced by a command, which ends sessions and keys, and is on record', async () => {
    const { name } = await system.admin.members.register({ name: 'Zoë', password, role: 'administrator' });
    const stranger = new HttpClient(system.url);
    const before = await stranger.as(name, password);
    const { key } = (await before.call('POST', `/v1/members/${name}/api-keys`, { json: { name: 'Script' } }))
      .json;
    expect(await recover('short\n', 'zoë')).toMatchObject({
      code: 2,
      said: expect.stringContaining('12 characters'),
    });
    expect(await recover(password, 'visitor')).toMatchObject({
      code: 4,
      said: expect.stringContaining('admin, '),
    });
    expect((await whoIs(before)).status).toBe(200);

    expect(await recover('\ufeffa new pässword\r\n', 'zoë')).toEqual({ code: 0, said: '' });
    for (const ended of [before, bearing(key, system.url)]) expect((await whoIs(ended)).status).toBe(401);
    await stranger.as(name, 'a new pässword');
    expect(await all(system.admin.audit.actions({ action: 'recoverPassword' }))).toMatchObject([
      { input: { name } },
    ]);
    await system.admin.members.unregister(name);
  });

  test("a role holds at once, and the gateway's own channels stay with an administrator", async () => {
    second = await system.member('second');
    await system.admin.members.setRole(second.member, 'administrator');
    expect(await noticeTo(second, 'quayside.member.role-changed')).toEqual({
      role: 'administrator',
      by: 'admin',
    });
    await second.members.setRole('admin', 'user');
    await expect(system.admin.members.register({ name: 'late' })).rejects.toMatchObject({
      code: 'forbidden',
    });
    await visit(system.url).send('Is anybody there?');
    expect((await second.messages('visitor').next()).value?.text()).toBe('Is anybody there?');
  });

  test('of two that demote each other at the same moment, one stays', async () => {
    await second.members.setRole('admin', 'administrator');
    const demotions = [
      second.members.setRole('admin', 'user', { force: true }),
      system.admin.members.setRole(second.member, 'user', { force: true }),
    ];
    const outcomes = (await Promise.allSettled(demotions)).map(({ status }) => status);
    expect(outcomes.sort()).toEqual(['fulfilled', 'rejected']);
  });
});
