import { describe, expect, test } from '@jest/globals';
import { unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { readTexts, refusal, useStage } from './stage.js';

const system = useSystem();
const keyed = { idempotencyKey: 'case-17' };

describe.each(drivers)('idempotency keys, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent(
    'resends, at once or from a later session, are published once and get the first outcome',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const answers = await Promise.all(Array.from({ length: 5 }, () => owner.send(channel, 'once', keyed)));
      answers.push(await (await stage.logIn(owner.name)).send(channel, 'once', keyed));
      expect(answers).toEqual(
        Array(6).fill({ id: answers[0].id, status: 'published', sequence: 1, recipients: 1 }),
      );
      await owner.send(channel, 'marker');
      expect(await readTexts(reader, channel, 2)).toEqual(['once', 'marker']);
      expect((await owner.track(answers[0].id)).recipients).toMatchObject([{ status: 'acknowledged' }]);
    },
  );

  test.concurrent('the key of a published message is refused with another body', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(channel, 'original', keyed);
    await expect(owner.send(channel, 'altered', keyed)).rejects.toMatchObject(
      refusal('idempotency_conflict'),
    );
    await owner.send(channel, 'marker');
    expect(await readTexts(reader, channel, 2)).toEqual(['original', 'marker']);
  });

  test.concurrent('attachments count as part of what a key stands for', async () => {
    const { owner, channel } = await stage.channelWithReader();
    const send = (plan: string) => {
      const attachments = [{ name: 'plan', contentType: 'text/plain', data: Buffer.from(plan) }];
      return owner.send(channel, 'See the plan', { ...keyed, attachments });
    };
    expect(await send('one exit')).toEqual(await send('one exit'));
    await expect(send('two exits')).rejects.toMatchObject(refusal('idempotency_conflict'));
  });

  test.concurrent('a key belongs to one sender and one channel', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter({ moderation: 'none' });
    const second = unique('second');
    await owner.channels.create({ name: second, allowUnread: true });
    await owner.send(channel, "the owner's", keyed);
    await writer.send(channel, "the writer's", keyed);
    expect(await owner.send(second, 'elsewhere', keyed)).toMatchObject({ status: 'published' });
    expect(await readTexts(reader, channel, 2)).toEqual(["the owner's", "the writer's"]);
  });

  test.concurrent('a resend of a held message is held once, and published once', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const first = await writer.send(channel, 'opinion', keyed);
    expect(await writer.send(channel, 'opinion', keyed)).toEqual(first);
    await expect(writer.send(channel, 'altered', keyed)).rejects.toMatchObject(
      refusal('idempotency_conflict'),
    );
    expect(await all(owner.held.list(channel))).toMatchObject([{ id: first.id }]);
    await owner.held.approve(channel, first.id);
    expect(await writer.send(channel, 'opinion', keyed)).toMatchObject({ id: first.id });
    expect(await all(owner.held.list(channel))).toEqual([]);
    await owner.send(channel, 'marker');
    expect(await readTexts(reader, channel, 2)).toEqual(['opinion', 'marker']);
  });

  test.concurrent(
    'a resend of a rejected message is rejected again, and a corrected one may use the key',
    async () => {
      const { owner, channel, reader, writer } = await stage.channelWithWriter();
      await owner.held.reject(channel, (await writer.send(channel, 'unsigned', keyed)).id, 'Sign it');
      await expect(writer.send(channel, 'unsigned', keyed)).rejects.toMatchObject({
        ...refusal('rejected', { rejectedBy: 'moderation' }),
        message: 'Sign it',
      });
      await owner.held.approve(channel, (await writer.send(channel, 'signed', keyed)).id);
      expect(await readTexts(reader, channel)).toEqual(['signed']);
    },
  );
});
