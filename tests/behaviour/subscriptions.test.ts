import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('subscriptions, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('a subscriber starts with the right to read what is published from then on', async () => {
    const { owner, channel } = await stage.channelWithReader();
    await owner.send(channel, 'before');
    const member = await stage.member('newcomer');
    expect(await owner.subscriptions.set(channel, member.name)).toMatchObject({ right: 'read' });
    await owner.send(channel, 'after');
    expect(await readTexts(member, channel)).toEqual(['after']);
  });

  test.concurrent('read, write and use allow just what they say, and a stranger has neither', async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter({
      moderation: 'none',
    });
    const user = await subscriber('user', { right: 'use' });
    for (const member of [reader, stage.admin])
      await expect(member.send(channel, 'no')).rejects.toMatchObject(refusal('forbidden'));
    for (const member of [writer, stage.admin, owner])
      await expect(read(member, channel)).rejects.toMatchObject(refusal('forbidden'));
    await user.send(channel, 'from the user');
    await writer.send(channel, 'from the writer');
    expect(await readTexts(reader, channel, 2)).toEqual(['from the user', 'from the writer']);
    expect(await readTexts(user, channel)).toEqual(['from the writer']);
  });

  test.concurrent('nobody but the owner grants a right', async () => {
    const { channel, reader } = await stage.channelWithReader();
    const stranger = await stage.member('stranger');
    for (const attempt of [
      () => stranger.subscriptions.set(channel, stranger.name),
      () => stranger.subscriptions.set(channel, stranger.name, { paused: false }),
      () => stranger.subscriptions.remove(channel, reader.name),
      () => stage.admin.subscriptions.set(channel, 'admin'),
      () => reader.subscriptions.set(channel, reader.name, { right: 'use' }),
      () => reader.subscriptions.set(channel, reader.name, { moderation: 'none' }),
      () => reader.subscriptions.set(channel, reader.name, { maxBacklog: null }),
    ])
      await expect(attempt()).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent('a member asks to subscribe; the owner gets a notice and decides', async () => {
    const { owner, channel } = await stage.channel();
    const member = await stage.member('fire');
    const request = await member.subscriptions.ask(channel, { note: 'We inspect premises' });
    expect(request).toMatchObject({ status: 'pending', right: 'read', member: member.name, channel });
    expect(await nextNotice(owner, 'quayside.request.made')).toEqual(request);
    expect(await all(owner.requests.list({ status: 'pending' }))).toEqual([request]);
    await expect(member.subscriptions.ask(channel)).rejects.toMatchObject(refusal('conflict'));
    await expect(member.requests.approve(request.id)).rejects.toMatchObject(refusal('forbidden'));
    await expect(read(member, channel)).rejects.toMatchObject(refusal('forbidden'));

    await owner.requests.approve(request.id);
    expect(await nextNotice(member, 'quayside.request.decided')).toMatchObject({
      id: request.id,
      status: 'approved',
    });
    await owner.send(channel, 'welcome');
    expect(await readTexts(member, channel)).toEqual(['welcome']);
  });

  test.concurrent(
    'a rejected or withdrawn request grants nothing, and cannot be approved later',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const rejected = await reader.subscriptions.ask(channel, { right: 'use' });
      await owner.requests.reject(rejected.id, 'Not yet');
      expect(await nextNotice(reader, 'quayside.request.decided')).toMatchObject({
        status: 'rejected',
        reason: 'Not yet',
      });
      const withdrawn = await reader.subscriptions.ask(channel, { right: 'use' });
      await reader.requests.withdraw(withdrawn.id);
      expect(await owner.requests.get(withdrawn.id)).toMatchObject({ status: 'withdrawn' });
      for (const { id } of [rejected, withdrawn])
        await expect(owner.requests.approve(id)).rejects.toMatchObject(refusal('conflict'));
      await expect(reader.send(channel, 'no')).rejects.toMatchObject(refusal('forbidden'));
    },
  );

  test.concurrent('an approved upgrade lets a reader write, and keeps its backlog', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(channel, 'waiting');
    await expect(reader.send(channel, 'too early')).rejects.toMatchObject(refusal('forbidden'));
    await owner.subscriptions.set(channel, owner.name);
    await owner.requests.approve((await reader.subscriptions.ask(channel, { right: 'use' })).id);
    expect(await reader.send(channel, 'in time')).toMatchObject({ status: 'held' });
    expect(await readTexts(reader, channel)).toEqual(['waiting']);
  });

  test.concurrent('an approved degrade takes writing away at once', async () => {
    const { owner, channel, subscriber } = await stage.channelWithReader();
    const user = await subscriber('user', { right: 'use' });
    await user.send(channel, 'allowed');
    await owner.requests.approve((await user.subscriptions.ask(channel, { right: 'read' })).id);
    await expect(user.send(channel, 'no longer')).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent(
    'a degrade that ends reading is refused while there is a backlog, unless forced',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      await owner.send(channel, 'unread');
      const { id } = await reader.subscriptions.ask(channel, { right: 'write' });
      const tooSoon = refusal('undelivered_messages', { count: 1 });
      await expect(owner.subscriptions.set(channel, reader.name, { right: 'write' })).rejects.toMatchObject(
        tooSoon,
      );
      await expect(owner.requests.approve(id)).rejects.toMatchObject(tooSoon);
      await owner.requests.approve(id, { force: true });
      await expect(read(reader, channel)).rejects.toMatchObject(refusal('forbidden'));
    },
  );

  test.concurrent('a subscriber consults its status, which strangers cannot', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    await reader.subscriptions.set(channel, reader.name, { maxAttempts: 4 });
    await owner.subscriptions.set(channel, reader.name, { right: 'use' });
    expect(await reader.subscriptions.status(channel, reader.name)).toMatchObject({
      right: 'use',
      maxAttempts: 4,
      backlog: { messages: 0, oldestAgeSeconds: null, stalled: false, blocking: null },
    });
    const subscribers = await all(owner.subscriptions.ofChannel(channel));
    expect(subscribers).toMatchObject([{ member: reader.name }, { member: writer.name, right: 'write' }]);
    for (const attempt of [
      () => writer.subscriptions.status(channel, reader.name),
      () => all(writer.subscriptions.ofChannel(channel)),
      () => all(writer.subscriptions.ofMember(reader.name)),
    ])
      await expect(attempt()).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent('a subscriber unsubscribes, and gets nothing from the time that it was away', async () => {
    const { owner, channel, reader } = await stage.channelWithReader({ allowUnread: true });
    await reader.subscriptions.remove(channel, reader.name);
    await expect(reader.subscriptions.status(channel, reader.name)).rejects.toMatchObject(
      refusal('not_found'),
    );
    await owner.send(channel, 'while away');
    await owner.subscriptions.set(channel, reader.name);
    await owner.send(channel, 'back');
    expect(await readTexts(reader, channel)).toEqual(['back']);
  });

  test.concurrent(
    'unsubscribing with undelivered messages is refused with their count, unless forced',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const ids = await sendEach(owner, channel, ['read', 'unread', 'unread too']);
      await read(reader, channel);
      await expect(owner.subscriptions.remove(channel, reader.name)).rejects.toMatchObject(
        refusal('undelivered_messages', { count: 2 }),
      );
      await owner.subscriptions.remove(channel, reader.name, { force: true });
      expect(await nextNotice(owner, 'quayside.message.undelivered')).toMatchObject({
        recipient: reader.name,
        status: 'discarded',
        ids: ids.slice(1),
      });
      expect((await owner.track(ids[0])).recipients).toMatchObject([{ status: 'acknowledged' }]);
    },
  );

  test.concurrent('a receiver that is waiting when its right is revoked is refused', async () => {
    const { owner, channel, reader } = await stage.channelWithReader({ allowUnread: true });
    const inbox = reader.open(channel);
    await owner.send(channel, 'entitled');
    await (await inbox.next()).acknowledge();
    const waiting = inbox.next().catch((error) => error);
    await owner.subscriptions.remove(channel, reader.name);
    await owner.send(channel, 'secret');
    expect(await waiting).toMatchObject(refusal('forbidden'));
  });
});
