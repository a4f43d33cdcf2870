import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('moderation, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent(
    "a subscriber's message is held until the owner, who is notified, approves it",
    async () => {
      const { owner, channel, reader, writer } = await stage.channelWithWriter();
      const { id, status } = await writer.send(channel, 'opinion', { type: 'opinion.given' });
      expect(status).toBe('held');
      expect(await nextNotice(owner, 'quayside.message.held')).toEqual({
        channel,
        sender: writer.name,
        count: 1,
        ids: [id],
      });
      expect(await all(owner.held.list(channel))).toMatchObject([
        { id, sender: writer.name, type: 'opinion.given' },
      ]);
      expect((await owner.held.get(channel, id)).body.toString()).toBe('opinion');
      expect(await writer.track(id)).toMatchObject({ status: 'held', recipients: [] });
      await owner.send(channel, 'marker');
      expect(await readTexts(reader, channel)).toEqual(['marker']);

      const verdict = writer.track(id, { waitSeconds: 20 });
      await owner.held.approve(channel, id);
      expect(await verdict).toMatchObject({ status: 'published', recipients: [{ member: reader.name }] });
      expect(await readTexts(reader, channel)).toEqual(['opinion']);
      expect(await all(owner.held.list(channel))).toEqual([]);
    },
  );

  test.concurrent("a rejected message reaches nobody, and its sender learns the owner's reason", async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const { id } = await writer.send(channel, 'unsigned');
    await owner.held.reject(channel, id, 'It lacks a signature');
    const verdict = { rejectedBy: 'moderation', reason: 'It lacks a signature' };
    expect(await nextNotice(writer, 'quayside.message.rejected')).toMatchObject({ ids: [id], ...verdict });
    expect(await writer.track(id)).toMatchObject({ status: 'rejected', ...verdict });
    await expect(owner.held.approve(channel, id)).rejects.toMatchObject(refusal('conflict'));
    await owner.send(channel, 'marker');
    expect(await readTexts(reader, channel)).toEqual(['marker']);
  });

  test.concurrent('only the owner decides or sees a held body; the administrator sees the list', async () => {
    const { channel, reader, writer } = await stage.channelWithWriter();
    const { id } = await writer.send(channel, 'confidential');
    for (const other of [writer, reader, stage.admin]) {
      await expect(other.held.get(channel, id)).rejects.toMatchObject(refusal('forbidden'));
      await expect(other.held.approve(channel, id)).rejects.toMatchObject(refusal('forbidden'));
      await expect(other.held.rejectMany(channel, { all: true })).rejects.toMatchObject(refusal('forbidden'));
    }
    await expect(all(reader.held.list(channel))).rejects.toMatchObject(refusal('forbidden'));
    const listed = await all(stage.admin.held.list(channel));
    expect(listed).toMatchObject([{ id }]);
    expect(JSON.stringify(listed)).not.toContain('confidential');

    const elsewhere = await stage.channel();
    await expect(elsewhere.owner.held.approve(elsewhere.channel, id)).rejects.toMatchObject(
      refusal('not_found'),
    );
    expect(await writer.track(id)).toMatchObject({ status: 'held' });
  });

  test.concurrent("one sender's approved messages are released in the order sent", async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter();
    const other = await subscriber('other', { right: 'write' });
    const ids = await sendEach(writer, channel, ['first', 'second', 'third', 'fourth']);
    await owner.held.approve(channel, ids[3]);
    await owner.held.approve(channel, ids[2]);
    await owner.held.approve(channel, (await other.send(channel, "another's")).id);
    expect(await readTexts(reader, channel)).toEqual(["another's"]);
    await owner.held.approve(channel, ids[0]);
    await owner.held.reject(channel, ids[1]);
    expect(await readTexts(reader, channel, 3)).toEqual(['first', 'third', 'fourth']);
  });

  test.concurrent('the owner decides in bulk: by id, by sender, or all', async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter();
    const noisy = await subscriber('noisy', { right: 'write' });
    const noise = await sendEach(noisy, channel, ['noise', 'more noise']);
    const ids = await sendEach(writer, channel, ['one', 'two', 'three']);
    expect((await all(owner.held.list(channel))).map(({ id }) => id)).toEqual([...noise, ...ids]);
    await expect(owner.held.approveMany(channel, {})).rejects.toMatchObject(refusal('invalid_request'));

    expect(await owner.held.approveMany(channel, { ids: ids.slice(0, 2) })).toEqual({ count: 2 });
    expect(await owner.held.rejectMany(channel, { sender: noisy.name, reason: 'Off topic' })).toEqual({
      count: 2,
    });
    expect(await owner.held.approveMany(channel, { all: true })).toEqual({ count: 1 });
    expect(await readTexts(reader, channel, 3)).toEqual(['one', 'two', 'three']);
    expect(await nextNotice(noisy, 'quayside.message.rejected')).toMatchObject({
      ids: noise,
      reason: 'Off topic',
    });
  });

  test.concurrent('a standing approval covers one subscriber, or the whole channel', async () => {
    const { owner, channel, writer, subscriber } = await stage.channelWithWriter();
    const trusted = await subscriber('trusted', { right: 'write', moderation: 'none' });
    expect(await trusted.send(channel, 'straight through')).toMatchObject({ status: 'published' });
    const held = await writer.send(channel, 'looked at');
    expect(held.status).toBe('held');
    await owner.held.approve(channel, held.id);
    await owner.channels.update(channel, { moderation: 'none' });
    expect(await writer.send(channel, 'straight through')).toMatchObject({ status: 'published' });
    await owner.channels.update(channel, { moderation: 'owner' });
    expect(await writer.send(channel, 'looked at')).toMatchObject({ status: 'held' });
  });

  test.concurrent("a standing approval does not let a message overtake its sender's held one", async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const { id } = await writer.send(channel, 'first');
    await owner.subscriptions.set(channel, writer.name, { moderation: 'none' });
    expect(await writer.send(channel, 'second')).toMatchObject({ status: 'held' });
    await owner.held.approve(channel, id);
    await writer.send(channel, 'third');
    expect(await readTexts(reader, channel, 3)).toEqual(['first', 'second', 'third']);
  });

  test.concurrent(
    'an approved message that nobody can read any more is rejected, and its sender told',
    async () => {
      const { owner, channel, reader, writer } = await stage.channelWithWriter();
      const { id } = await writer.send(channel, 'too late');
      await owner.subscriptions.remove(channel, reader.name);
      await owner.held.approve(channel, id);
      expect(await nextNotice(writer, 'quayside.message.rejected')).toMatchObject({
        ids: [id],
        rejectedBy: 'readers',
      });
    },
  );

  test.concurrent('messages held long bring the owner reminder after reminder', async () => {
    const { owner, channel, writer } = await stage.channelWithWriter({ remindAfterSeconds: 1 });
    const { id } = await writer.send(channel, 'forgotten');
    const reminder = { channel, count: 1, oldestSentAt: (await writer.track(id)).sentAt };
    expect(await nextNotice(owner, 'quayside.message.held-reminder')).toEqual(reminder);
    expect(await nextNotice(owner, 'quayside.message.held-reminder')).toEqual(reminder);
    await owner.held.reject(channel, id);
  });
});
