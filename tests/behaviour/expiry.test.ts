import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

function untilPast(time: number) {
  return eventually(() => expect(Date.now()).toBeGreaterThan(time));
}

describe.each(drivers)('expiry and withdrawal, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('a message expires for an absent reader, and its sender is told', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(channel, 'lasting', { expiresInSeconds: 3600 });
    const { id } = await owner.send(channel, 'fleeting', { expiresInSeconds: 0.2 });
    await owner.send(channel, 'marker');
    const notice = await nextNotice(owner, 'quayside.message.undelivered');
    expect(notice).toMatchObject({ ids: [id], recipient: reader.name, status: 'expired' });
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'expired' }]);
    expect(await readTexts(reader, channel, 2)).toEqual(['lasting', 'marker']);
  });

  test.concurrent('a message that expires behind a slow one is not handled', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(channel, 'slow');
    const { id } = await owner.send(channel, 'fleeting', { expiresInSeconds: 1.5 });
    const expiry = Date.now() + 1500;
    await owner.send(channel, 'marker');
    const inbox = reader.open(channel);
    const slow = await inbox.next();
    await untilPast(expiry);
    await slow.acknowledge();
    expect((await inbox.next()).body.toString()).toBe('marker');
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'expired' }]);
  });

  test.concurrent(
    'a message that outlived its time with a receiver expires once that receiver is gone',
    async () => {
      const { owner, channel, reader, subscriber } = await stage.channelWithReader();
      const inbox = reader.open(channel);
      await owner.send(channel, 'first');
      await (await inbox.next()).acknowledge();
      const absent = await subscriber('absent');
      const [{ id }] = await Promise.all([
        owner.send(channel, 'fleeting', { expiresInSeconds: 3 }),
        inbox.next(),
      ]);
      expect(await nextNotice(owner, 'quayside.message.undelivered')).toMatchObject({
        recipient: absent.name,
      });
      expect((await owner.track(id)).recipients).toMatchObject([
        { status: 'delivered' },
        { status: 'expired' },
      ]);
      await inbox.close();
      await eventually(async () => {
        expect((await owner.track(id)).recipients).toMatchObject([
          { status: 'expired' },
          { status: 'expired' },
        ]);
      }, 8000);
    },
  );

  test.concurrent("a held message expires, and frees its sender's approved ones", async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const { id } = await writer.send(channel, 'fleeting', { expiresInSeconds: 1 });
    await owner.held.approve(channel, (await writer.send(channel, 'behind')).id);
    expect(await nextNotice(writer, 'quayside.message.undelivered')).toMatchObject({
      ids: [id],
      status: 'expired',
    });
    expect(await writer.track(id)).toMatchObject({ status: 'expired' });
    expect(await readTexts(reader, channel)).toEqual(['behind']);
  });

  test.concurrent('a sender withdraws a message, and learns who already has it', async () => {
    const { owner, channel, reader, subscriber } = await stage.channelWithReader();
    const [busy, absent] = [await subscriber('busy'), await subscriber('absent')];
    const [id] = await sendEach(owner, channel, ['mistaken', 'marker']);
    await read(reader, channel);
    await busy.open(channel).next();
    const fate = { status: 'withdrawn', reason: 'Wrong address' };
    expect((await owner.withdraw(id, 'Wrong address')).recipients).toEqual([
      { member: reader.name, status: 'acknowledged' },
      { member: busy.name, status: 'delivered' },
      { member: absent.name, ...fate },
    ]);
    expect(await readTexts(absent, channel)).toEqual(['marker']);
    const notice = await nextNotice(owner, 'quayside.message.undelivered');
    expect(notice).toMatchObject({ ids: [id], recipient: absent.name, ...fate });
  });

  test.concurrent('only its sender withdraws a held message, which then cannot be approved', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const [id, behind] = await sendEach(writer, channel, ['mistaken', 'behind']);
    await owner.held.approve(channel, behind);
    for (const other of [owner, stage.admin])
      await expect(other.withdraw(id)).rejects.toMatchObject(refusal('forbidden'));
    expect(await writer.withdraw(id)).toMatchObject({ status: 'withdrawn', recipients: [] });
    expect(await all(owner.held.list(channel))).toEqual([]);
    await expect(owner.held.approve(channel, id)).rejects.toMatchObject(refusal('conflict'));
    expect(await readTexts(reader, channel)).toEqual(['behind']);
  });
});
