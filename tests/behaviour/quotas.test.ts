import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { httpDriver } from './drivers/http.js';
import { drivers } from './drivers/index.js';
import { sdkDriver } from './drivers/sdk.js';
import { readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

function attaching(size: number) {
  return { attachments: [{ name: 'scan', contentType: 'image/png', data: randomBytes(size) }] };
}

describe.each(drivers)('quotas, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('attachments beyond the storage quota are refused until it is raised', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await stage.admin.members.setQuotas(owner.name, { storageBytes: 10_000 });
    await owner.send(channel, 'fits', attaching(6000));
    await expect(owner.send(channel, 'too much', attaching(6000))).rejects.toMatchObject(
      refusal('storage_quota', { retryAfterMs: expect.any(Number) }),
    );
    await stage.admin.members.setQuotas(owner.name, { storageBytes: null });
    await owner.send(channel, 'fits again', attaching(6000));
    expect(await readTexts(reader, channel, 2)).toEqual(['fits', 'fits again']);
  });

  test.concurrent('attachments that are uploaded together share the storage quota', async () => {
    const { owner, channel } = await stage.channelWithReader();
    await stage.admin.members.setQuotas(owner.name, { storageBytes: 3_000_000 });
    const attachments = [1, 2, 3, 4].flatMap(() => attaching(2_000_000).attachments);
    await expect(owner.send(channel, 'too much', { attachments })).rejects.toMatchObject(
      refusal('storage_quota'),
    );
  });

  test.concurrent("a reader's backlog is not charged to the sender", async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await stage.admin.members.setQuotas(owner.name, { storageBytes: 10_000 });
    await sendEach(owner, channel, Array(3).fill('x'.repeat(10_000)));
    await owner.send(channel, 'still room', attaching(9000));
    expect((await owner.subscriptions.status(channel, reader.name)).backlog.messages).toBe(4);
  });
});

describe('an HTTP sender', () => {
  const stage = useStage(system, httpDriver);

  test.concurrent(
    'beyond its rate gets 429 with a Retry-After that holds, and slows no other member',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      await stage.admin.members.setQuotas(owner.name, { messagesPerSecond: 1 });
      const answers = await Promise.all(
        [1, 2, 3, 4].map(() => owner.send(channel, 'eager').catch((error) => error)),
      );
      const refused = answers.filter(({ code }) => code === 'rate_limited');
      expect(refused.length).toBeGreaterThanOrEqual(2);
      await sendEach(reader, owner.mailbox, ['one', 'two', 'three']);
      await sleep(refused[0].retryAfterSeconds * 1000);
      expect(await owner.send(channel, 'patient')).toMatchObject({
        sequence: answers.length - refused.length + 1,
      });
    },
  );

  test.concurrent('whose held messages fill its storage gets 429 until the owner has decided', async () => {
    const { owner, channel, writer } = await stage.channelWithWriter();
    await stage.admin.members.setQuotas(writer.name, { storageBytes: 1000 });
    await writer.send(channel, 'x'.repeat(1000));
    await eventually(() =>
      expect(writer.send(channel, 'more')).rejects.toMatchObject(refusal('storage_quota')),
    );
    await owner.held.approveMany(channel, { all: true });
    expect(await eventually(() => writer.send(channel, 'more'))).toMatchObject({ status: 'held' });
  });
});

describe('an SDK sender', () => {
  const stage = useStage(system, sdkDriver);

  test('slows down to its rate, and keeps its order', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await stage.admin.members.setQuotas(owner.name, { messagesPerSecond: 20 });
    const texts = Array.from({ length: 55 }, (_, index) => `message ${index}`);
    const start = performance.now();
    const sent = await Promise.all(texts.map((text) => owner.send(channel, text)));
    expect(performance.now() - start).toBeGreaterThan(1700);
    expect(sent.map(({ sequence }) => sequence)).toEqual(texts.map((_, index) => index + 1));
    expect(await readTexts(reader, channel, texts.length)).toEqual(texts);
  });
});
