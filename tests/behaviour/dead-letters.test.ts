import { describe, expect, test } from '@jest/globals';
import type { Target } from '../../sdk/index.js';
import { useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import type { Actor } from './drivers/driver.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();
const reason = 'Not our district';

async function rejectNext(reader: Actor, target: Target, count = 1) {
  const inbox = reader.open(target);
  for (let rejected = 0; rejected < count; rejected++) await (await inbox.next()).reject(reason);
  await inbox.close();
}

describe.each(drivers)('dead letters, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('a rejected message becomes a dead letter, and its sender is told the reason', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const [id] = await sendEach(owner, channel, ['misplaced', 'behind']);
    await rejectNext(reader, channel);
    expect(await readTexts(reader, channel)).toEqual(['behind']);
    const fate = { status: 'dead-lettered', reason };
    const notice = await nextNotice(owner, 'quayside.message.undelivered');
    expect(notice).toEqual({ channel, recipient: reader.name, count: 1, ids: [id], ...fate });
    expect((await owner.track(id)).recipients).toEqual([{ member: reader.name, ...fate }]);
  });

  test.concurrent('the subscriber inspects a dead letter; owner and administrator only list it', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const body = Buffer.from([0, 255, 128]);
    const { id } = await owner.send(channel, body, { type: 'scan' });
    await rejectNext(reader, channel);
    expect(await reader.deadLetters.get(channel, reader.name, id)).toMatchObject({
      sender: owner.name,
      type: 'scan',
      reason,
      body,
    });
    for (const other of [owner, stage.admin]) {
      expect(await all(other.deadLetters.list(channel, reader.name))).toMatchObject([{ id, size: 3 }]);
      await expect(other.deadLetters.get(channel, reader.name, id)).rejects.toMatchObject(
        refusal('forbidden'),
      );
    }
    await expect(all(writer.deadLetters.list(channel, reader.name))).rejects.toMatchObject(
      refusal('forbidden'),
    );
    await expect(writer.deadLetters.redrive(channel, reader.name, { all: true })).rejects.toMatchObject(
      refusal('forbidden'),
    );
  });

  test.concurrent(
    'dead letters are redriven in bulk, in order and marked, to that subscription alone',
    async () => {
      const { owner, channel, reader, subscriber } = await stage.channelWithReader();
      const other = await subscriber('other');
      const ids = await sendEach(owner, channel, ['one', 'two', 'three']);
      await rejectNext(reader, channel, 3);
      expect(await reader.deadLetters.redrive(channel, reader.name, { all: true })).toEqual({ count: 3 });
      expect(await read(reader, channel, 3)).toMatchObject(
        ids.map((id) => ({ id, sender: owner.name, redriven: true })),
      );
      expect(await all(reader.deadLetters.list(channel, reader.name))).toEqual([]);
      expect((await owner.track(ids[1])).recipients).toEqual([
        { member: reader.name, status: 'acknowledged' },
        { member: other.name, status: 'pending' },
      ]);
      await owner.send(channel, 'marker');
      expect((await other.subscriptions.status(channel, other.name)).backlog.messages).toBe(4);
      expect(await readTexts(other, channel, 4)).toEqual(['one', 'two', 'three', 'marker']);
    },
  );

  test.concurrent(
    'a redriven message that fails again can be redriven again, with its attachments',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const attachments = [{ name: 'plan', contentType: 'text/plain', data: Buffer.from('one exit') }];
      const { id } = await owner.send(channel, 'stubborn', { attachments, idempotencyKey: 'case-17' });
      for (let round = 0; round < 2; round++) {
        await rejectNext(reader, channel);
        expect((await owner.track(id)).recipients).toMatchObject([{ status: 'dead-lettered' }]);
        expect(await owner.deadLetters.redrive(channel, reader.name, { ids: [id] })).toEqual({ count: 1 });
      }
      expect(await read(reader, channel)).toMatchObject([{ id }]);
      expect((await reader.readAttachment(id, 0)).toString()).toBe('one exit');
      expect((await owner.track(id)).recipients).toMatchObject([{ status: 'acknowledged' }]);
    },
  );

  test.concurrent('discarding a dead letter takes a reason, which its sender is told', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const [id, kept] = await sendEach(owner, channel, ['obsolete', 'kept']);
    await rejectNext(reader, channel, 2);
    const discard = (why: string) =>
      reader.deadLetters.discard(channel, reader.name, { ids: [id], reason: why });
    await expect(discard('')).rejects.toMatchObject(refusal('invalid_request'));
    expect(await discard('Settled by phone')).toEqual({ count: 1 });
    expect(await all(reader.deadLetters.list(channel, reader.name))).toMatchObject([{ id: kept }]);
    expect(await reader.deadLetters.redrive(channel, reader.name, { ids: [id] })).toEqual({ count: 0 });

    const fate = { status: 'discarded', reason: 'Settled by phone' };
    expect((await owner.track(id)).recipients).toMatchObject([fate]);
    const notices = await readTexts(owner, owner.mailbox, 3);
    expect(JSON.parse(notices[2])).toMatchObject({ ids: [id], ...fate });
  });

  test.concurrent('dead letters count as undelivered when a subscription ends', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const { id } = await owner.send(channel, 'misplaced');
    await rejectNext(reader, channel);
    await expect(reader.subscriptions.remove(channel, reader.name)).rejects.toMatchObject(
      refusal('undelivered_messages', { count: 1 }),
    );
    await reader.subscriptions.remove(channel, reader.name, { force: true });
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'discarded' }]);
  });

  test.concurrent('a mailbox has dead letters like any channel', async () => {
    const [portal, fire] = await Promise.all([stage.member('portal'), stage.member('fire')]);
    const { id } = await portal.send(fire.mailbox, 'question');
    await rejectNext(fire, fire.mailbox);
    expect(await nextNotice(portal, 'quayside.message.undelivered')).toMatchObject({ ids: [id], reason });
    await fire.deadLetters.redrive(`@${fire.name}`, fire.name, { all: true });
    expect(await read(fire, fire.mailbox)).toMatchObject([{ id, redriven: true }]);
  });
});
