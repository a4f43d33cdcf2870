import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('backlog, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent("backlog is shown in messages and in age, without the member's own messages", async () => {
    const { owner, channel, reader } = await stage.channelWithReader(
      { moderation: 'none', allowUnread: true },
      { right: 'use' },
    );
    const backlog = async () => (await reader.subscriptions.status(channel, reader.name)).backlog;
    await reader.send(channel, 'own');
    const ids = await sendEach(owner, channel, ['one', 'two', 'three']);
    expect(await backlog()).toMatchObject({ messages: 3, blocking: { id: ids[0], attempts: 0 } });
    await eventually(async () => expect((await backlog()).oldestAgeSeconds).toBeGreaterThanOrEqual(1));
    await read(reader, channel);
    expect(await backlog()).toMatchObject({ messages: 2, blocking: { id: ids[1] } });
  });

  test.concurrent('a paused subscription keeps its backlog, and gets it on resuming', async () => {
    const { owner, channel, reader, subscriber } = await stage.channelWithReader();
    const other = await subscriber('other');
    await reader.subscriptions.set(channel, reader.name, { paused: true });
    const received = readTexts(reader, channel, 2);
    const [id] = await sendEach(owner, channel, ['one', 'two']);
    await read(other, channel, 2);
    expect((await owner.track(id)).recipients).toMatchObject([
      { status: 'pending' },
      { status: 'acknowledged' },
    ]);
    expect(await owner.subscriptions.status(channel, reader.name)).toMatchObject({
      paused: true,
      backlog: { messages: 2 },
    });
    await reader.subscriptions.set(channel, reader.name, { paused: false });
    expect(await received).toEqual(['one', 'two']);
  });

  test.concurrent('pausing also stops the retries of a failing message', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const { id } = await owner.send(channel, 'awkward');
    const inbox = reader.open(channel);
    const message = await inbox.next();
    await reader.subscriptions.set(channel, reader.name, { paused: true });
    await message.retry('The register is down');
    const events: string[] = [];
    const retried = inbox.next().finally(() => events.push('retried'));

    // The first pause between attempts is a fraction of a second.
    const age = async () =>
      (await owner.subscriptions.status(channel, reader.name)).backlog.oldestAgeSeconds!;
    const ageAtFailure = await age();
    await eventually(async () => expect(await age()).toBeGreaterThan(ageAtFailure + 1));
    events.push('resumed');
    await reader.subscriptions.set(channel, reader.name, { paused: false });
    expect(await retried).toMatchObject({ id, attempt: 2 });
    expect(events).toEqual(['resumed', 'retried']);
  });

  test.concurrent(
    "past the owner's cap the oldest messages end visibly, while an uncapped backlog stays whole",
    async () => {
      const { owner, channel, reader, subscriber } = await stage.channelWithReader();
      const uncapped = await subscriber('uncapped');
      const texts = ['one', 'two', 'three', 'four', 'five'];
      const ids = await sendEach(owner, channel, texts);
      await owner.subscriptions.set(channel, reader.name, { maxBacklog: 2 });
      const fate = { status: 'discarded', reason: expect.stringContaining('cap of 2') };
      const notice = await nextNotice(owner, 'quayside.message.undelivered');
      expect(notice).toMatchObject({ recipient: reader.name, ids: ids.slice(0, 3), ...fate });
      expect((await owner.track(ids[0])).recipients).toMatchObject([fate, { status: 'pending' }]);
      expect(await readTexts(reader, channel, 2)).toEqual(['four', 'five']);
      expect(await readTexts(uncapped, channel, 5)).toEqual(texts);
    },
  );
});
