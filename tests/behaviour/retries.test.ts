import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('retries and stalls, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent(
    'a failed message is retried in place, after growing pauses, before any behind it',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const [id, behind] = await sendEach(owner, channel, ['awkward', 'behind']);
      const inbox = reader.open(channel);
      let message = await inbox.next();
      for (const [attempt, shortestPauseMs] of [
        [2, 140],
        [3, 290],
        [4, 590],
      ]) {
        const failedAt = performance.now();
        await message.retry('The register is down');
        message = await inbox.next();
        expect(message).toMatchObject({ id, attempt, redelivered: true });
        expect(performance.now() - failedAt).toBeGreaterThan(shortestPauseMs);
      }
      await message.acknowledge();
      expect(await inbox.next()).toMatchObject({ id: behind, attempt: 1 });
    },
  );

  test.concurrent(
    'the status names the blocking message and its attempts; the error is for the subscriber only',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const [id] = await sendEach(owner, channel, ['awkward', 'behind']);
      const inbox = reader.open(channel);
      await (await inbox.next()).retry('No record of tax number 123');
      await inbox.next();
      const blocking = { id, sequence: 1, attempts: 1 };
      const { backlog } = await reader.subscriptions.status(channel, reader.name);
      expect(backlog).toMatchObject({ messages: 2, stalled: false });
      expect(backlog.blocking).toEqual({ ...blocking, error: 'No record of tax number 123' });
      for (const other of [owner, stage.admin])
        expect((await other.subscriptions.status(channel, reader.name)).backlog.blocking).toEqual(blocking);
    },
  );

  test.concurrent('absent and hung receivers stall alike, in status and in repeating notices', async () => {
    const {
      owner,
      channel,
      reader: absent,
      subscriber,
    } = await stage.channelWithReader({ stallAfterSeconds: 1 });
    const hung = await subscriber('hung');
    const [blockingId] = await sendEach(owner, channel, ['one', 'two']);
    const held = await hung.open(channel).next();

    for (const member of [absent, hung, absent]) {
      const notice = await nextNotice(member, 'quayside.subscription.stalled');
      expect(notice).toMatchObject({ channel, member: member.name, messages: 2, blockingId });
      const { backlog } = await owner.subscriptions.status(channel, member.name);
      expect(backlog).toMatchObject({ stalled: true, messages: 2 });
      expect(backlog.oldestAgeSeconds).toBeGreaterThanOrEqual(1);
    }
    expect(await nextNotice(owner, 'quayside.subscription.stalled')).toMatchObject({ channel, blockingId });

    expect(await readTexts(absent, channel, 2)).toEqual(['one', 'two']);
    expect((await owner.subscriptions.status(channel, absent.name)).backlog).toMatchObject({
      stalled: false,
      messages: 0,
    });
    await held.acknowledge();
    await owner.channels.destroy(channel, { force: true });
  });

  test.concurrent('after maxAttempts a message becomes a dead letter, and the next one flows', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await reader.subscriptions.set(channel, reader.name, { maxAttempts: 2 });
    const [id, behind] = await sendEach(owner, channel, ['poison', 'behind']);
    const inbox = reader.open(channel);
    await (await inbox.next()).retry('first error');
    await (await inbox.next()).retry('private error');
    expect(await inbox.next()).toMatchObject({ id: behind });

    expect(await all(reader.deadLetters.list(channel, reader.name))).toMatchObject([
      { id, attempts: 2, error: 'private error' },
    ]);
    const seenByOwner = [
      await nextNotice(owner, 'quayside.message.undelivered'),
      await all(owner.deadLetters.list(channel, reader.name)),
      await owner.track(id),
    ];
    expect(seenByOwner).toMatchObject([
      { ids: [id], status: 'dead-lettered' },
      [{ id, attempts: 2 }],
      { recipients: [{ status: 'dead-lettered' }] },
    ]);
    expect(JSON.stringify(seenByOwner)).not.toContain('private error');
  });

  test.concurrent('the owner sets aside a message that keeps failing, and the next one flows', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const [id, behind] = await sendEach(owner, channel, ['poison', 'behind']);
    const inbox = reader.open(channel);
    await (await inbox.next()).retry('It cannot be parsed');
    await eventually(async () => {
      expect((await owner.subscriptions.status(channel, reader.name)).backlog.blocking?.attempts).toBe(1);
    });
    expect(await owner.subscriptions.setAside(channel, reader.name, { reason: 'It blocks' })).toEqual({ id });
    let message = await inbox.next();
    if (message.id === id) {
      // The short first pause may have ended before the owner acted.
      await message.retry('It cannot be parsed');
      message = await inbox.next();
    }
    expect(message.id).toBe(behind);
    expect(await all(reader.deadLetters.list(channel, reader.name))).toMatchObject([
      { id, reason: 'It blocks' },
    ]);
  });

  test.concurrent('a subscriber sets aside the blocking message, and never another by mistake', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const [id] = await sendEach(owner, channel, ['poison', 'behind']);
    await expect(writer.subscriptions.setAside(channel, reader.name)).rejects.toMatchObject(
      refusal('forbidden'),
    );
    await reader.subscriptions.setAside(channel, reader.name, { id });
    await expect(reader.subscriptions.setAside(channel, reader.name, { id })).rejects.toMatchObject(
      refusal('conflict'),
    );
    expect(await readTexts(reader, channel)).toEqual(['behind']);
    await expect(reader.subscriptions.setAside(channel, reader.name)).rejects.toMatchObject(
      refusal('conflict'),
    );
    expect((await reader.deadLetters.get(channel, reader.name, id)).body.toString()).toBe('poison');
  });
});
