import { describe, expect, test } from '@jest/globals';
import { password, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('members, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('the administrator registers a user, who can log in and is listed', async () => {
    const name = unique('fire');
    expect(await stage.admin.members.register({ name, password })).toMatchObject({
      name,
      role: 'user',
      status: 'active',
    });
    const members = await all((await stage.logIn(name)).members.list());
    expect(members).toContainEqual(expect.objectContaining({ name, role: 'user' }));
    expect(members).toContainEqual(expect.objectContaining({ name: 'admin', role: 'administrator' }));
  });

  test.concurrent("a user cannot do the administrator's work", async () => {
    const [user, other] = await Promise.all([stage.member('user'), stage.member('other')]);
    for (const attempt of [
      () => user.members.register({ name: unique('friend'), password }),
      () => user.members.invite(other.name),
      () => user.members.unregister(other.name),
      () => user.members.setQuotas(user.name, { channels: 1000 }),
      () => user.policy.update({ channelApproval: true }),
    ])
      await expect(attempt()).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent("a name is taken in any letter case, and so are the gateway's own", async () => {
    const { name } = await stage.admin.members.register({ name: unique('Pólice') });
    for (const taken of [name, name.toUpperCase(), name.normalize('NFD'), 'Admin', 'visitor', 'quayside'])
      await expect(stage.admin.members.register({ name: taken })).rejects.toMatchObject(
        refusal('already_exists'),
      );
  });

  test.concurrent('an invitation sets the password, once', async () => {
    const { name, status, invitation } = await stage.admin.members.register({ name: unique('invited') });
    expect(status).toBe('invited');
    await expect(stage.logIn(name)).rejects.toMatchObject(refusal('unauthenticated'));

    const visitor = driver.visit(system.url);
    expect(await visitor.acceptInvitation(invitation!, password)).toMatchObject({ name, status: 'active' });
    await expect(visitor.acceptInvitation(invitation!, 'another long password')).rejects.toMatchObject(
      refusal('forbidden'),
    );
    expect((await stage.logIn(name)).name).toBe(name);
  });

  test.concurrent('a new invitation replaces a lost password and the invitation before it', async () => {
    const { name } = await stage.member('forgetful');
    const earlier = await stage.admin.members.invite(name);
    const later = await stage.admin.members.invite(name);
    const visitor = driver.visit(system.url);
    await expect(visitor.acceptInvitation(earlier.invitation, password)).rejects.toMatchObject(
      refusal('forbidden'),
    );
    await visitor.acceptInvitation(later.invitation, 'a password to remember');
    await expect(stage.logIn(name)).rejects.toMatchObject(refusal('unauthenticated'));
    await stage.logIn(name, 'a password to remember');
  });

  test.concurrent(
    'an unregistered member cannot log in, be written to, or be found among subscribers',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      await stage.admin.members.unregister(reader.name);
      await expect(stage.logIn(reader.name)).rejects.toMatchObject(refusal('unauthenticated'));
      await expect(reader.channels.get(channel)).rejects.toMatchObject(refusal('unauthenticated'));
      await expect(owner.send(reader.mailbox, 'hello')).rejects.toMatchObject(refusal('not_found'));
      expect(await all(owner.subscriptions.ofChannel(channel))).toEqual([]);
    },
  );

  test.concurrent('a member can unregister itself, but the administrator cannot', async () => {
    const member = await stage.member('leaving');
    await member.members.unregister(member.name);
    await expect(stage.admin.members.get(member.name)).rejects.toMatchObject(refusal('not_found'));
    await expect(stage.admin.members.unregister('admin')).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent(
    'unregistering with undelivered messages is refused with their count, unless forced',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const ids = await sendEach(owner, channel, ['one', 'two']);
      await owner.send(reader.mailbox, 'three');
      await expect(stage.admin.members.unregister(reader.name)).rejects.toMatchObject(
        refusal('undelivered_messages', { count: 3 }),
      );

      await stage.admin.members.unregister(reader.name, { force: true });
      expect((await owner.track(ids[0])).recipients).toEqual([
        { member: reader.name, status: 'discarded', reason: 'The recipient was unregistered' },
      ]);
      const notices = [
        await nextNotice(owner, 'quayside.message.undelivered'),
        await nextNotice(owner, 'quayside.message.undelivered'),
      ];
      expect(notices).toContainEqual(expect.objectContaining({ channel, ids, recipient: reader.name }));
      expect(notices).toContainEqual(expect.objectContaining({ channel: `@${reader.name}`, count: 1 }));
    },
  );

  test.concurrent('an owner is unregistered only once its channels are reassigned or destroyed', async () => {
    const { owner, channel } = await stage.channel();
    const second = unique('second');
    await owner.channels.create({ name: second });
    const unregister = () => stage.admin.members.unregister(owner.name, { force: true });
    await expect(unregister()).rejects.toMatchObject(refusal('conflict'));
    await stage.admin.channels.update(channel, { owner: 'admin' });
    await expect(unregister()).rejects.toThrow(second);
    await stage.admin.channels.destroy(second);
    await unregister();
    expect((await stage.admin.channels.get(channel)).owner).toBe('admin');
  });

  test.concurrent("whoever gets a former member's name gets none of its rights or mail", async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(reader.mailbox, 'for the former');
    await stage.admin.members.unregister(reader.name, { force: true });
    await stage.admin.members.register({ name: reader.name, password });
    const successor = await stage.logIn(reader.name);
    await owner.send(successor.mailbox, 'for the successor');
    expect(await readTexts(successor, successor.mailbox)).toEqual(['for the successor']);
    await expect(readTexts(successor, channel)).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent('names and text in any script work', async () => {
    const name = unique('消防局');
    await stage.admin.members.register({ name, password: 'пароль для проверки' });
    const reader = await stage.logIn(name, 'пароль для проверки');
    const { owner, channel } = await stage.channel({ name: unique('طلبات') });
    await owner.subscriptions.set(channel, name);
    await owner.send(channel, 'Café Sol 🌞 नमस्ते');
    expect(await readTexts(reader, channel)).toEqual(['Café Sol 🌞 नमस्ते']);
  });
});
