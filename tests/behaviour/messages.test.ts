import { randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { unique, useSystem } from '../support/system.js';
import { drivers } from './drivers/index.js';
import { read, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('messages, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent(
    'a message arrives with the header that was composed, stamped with sender and time',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader();
      const header = {
        type: 'solicitud.recibida',
        correlationId: 'caso nº 17 / 100%',
        orderingKey: '案件',
        headers: { district: 'São Lázaro', sender: 'somebody else' },
        contentType: 'application/json',
      };
      const before = Date.now();
      const sent = await owner.send(channel, '{"applicant":"Café Sol"}', header);
      expect(sent).toEqual({ id: expect.any(String), status: 'published', sequence: 1, recipients: 1 });

      const [message] = await read(reader, channel);
      expect(message).toMatchObject({ ...header, id: sent.id, channel, sequence: 1, sender: owner.name });
      expect(message).toMatchObject({ attachments: [], attempt: 1, redelivered: false });
      expect(Date.parse(message.sentAt)).toBeGreaterThanOrEqual(before);
      expect(Date.parse(message.sentAt)).toBeLessThanOrEqual(Date.now());
    },
  );

  test.concurrent('a body of any type arrives byte for byte', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const bodies = [
      ['application/json', Buffer.from('{ "n": 12345678901234567890,\r\n "n": 1.0 }')],
      ['application/xml; charset=iso-8859-1', Buffer.from('<café/>', 'latin1')],
      ['text/plain', Buffer.from('\ufeffa mark and a \0')],
      ['application/x-www-form-urlencoded', Buffer.from('a=1&a=%zz')],
      ['application/pdf', randomBytes(300_000)],
      ['application/octet-stream', Buffer.alloc(0)],
    ] as const;
    for (const [contentType, body] of bodies) await owner.send(channel, body, { contentType });
    const messages = await read(reader, channel, bodies.length);
    expect(messages.map(({ contentType, body }) => [contentType, body.toString('hex')])).toEqual(
      bodies.map(([contentType, body]) => [contentType, body.toString('hex')]),
    );
  });

  test.concurrent("the owner's message goes to all readers, but not back to the owner", async () => {
    const { owner, channel, reader, subscriber } = await stage.channelWithReader({ moderation: 'none' });
    const user = await subscriber('user', { right: 'use' });
    await owner.subscriptions.set(channel, owner.name);
    expect(await owner.send(channel, 'to all')).toMatchObject({ status: 'published', recipients: 2 });
    await user.send(channel, 'marker');
    for (const member of [reader, user]) expect(await readTexts(member, channel)).toEqual(['to all']);
    expect(await readTexts(owner, channel)).toEqual(['marker']);
  });

  test.concurrent('a message that nobody could read is rejected, unless the owner allowed that', async () => {
    const { owner, channel } = await stage.channel();
    await expect(owner.send(channel, 'anyone?')).rejects.toMatchObject({
      ...refusal('rejected', { rejectedBy: 'readers', errors: expect.any(Array) }),
      message: expect.stringContaining('Nobody could read'),
    });
    await owner.channels.update(channel, { allowUnread: true });
    expect(await owner.send(channel, 'anyone?')).toMatchObject({ status: 'published', recipients: 0 });
  });

  test.concurrent("members write directly to each other's mailboxes, which nobody else reads", async () => {
    const [portal, fire] = await Promise.all([stage.member('portal'), stage.member('fire')]);
    const { id } = await portal.send(fire.mailbox, 'Any objection?', { correlationId: 'case-17' });
    for (const other of [portal, stage.admin])
      await expect(read(other, `@${fire.name}`)).rejects.toMatchObject(refusal('forbidden'));
    const [question] = await read(fire, fire.mailbox);
    expect(question).toMatchObject({ id, sender: portal.name, correlationId: 'case-17' });
    await fire.send({ member: question.sender }, 'None');
    expect(await readTexts(portal, portal.mailbox)).toEqual(['None']);
    await expect(portal.send({ member: unique('nobody') }, '?')).rejects.toMatchObject(refusal('not_found'));
  });

  test.concurrent('tracking tells sender and owner where a message is, for each recipient', async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter({
      moderation: 'none',
    });
    const [busy, absent] = [await subscriber('busy'), await subscriber('absent')];
    const { id } = await writer.send(channel, 'opinion');
    await subscriber('late');
    await read(reader, channel);
    await busy.open(channel).next();
    for (const party of [writer, owner, stage.admin]) {
      expect(await party.track(id)).toMatchObject({
        id,
        status: 'published',
        recipients: [
          { member: reader.name, status: 'acknowledged' },
          { member: busy.name, status: 'delivered' },
          { member: absent.name, status: 'pending' },
        ],
      });
    }
    await expect(reader.track(id)).rejects.toMatchObject(refusal('forbidden'));
    await expect(writer.track('no-such-id')).rejects.toMatchObject(refusal('not_found'));
  });

  test.concurrent(
    'what was not acknowledged comes again, marked as redelivered, and nothing else does',
    async () => {
      const { owner, channel, reader } = await stage.channelWithReader({}, { maxAttempts: 1 });
      const ids = await sendEach(owner, channel, ['done', 'dropped', 'next']);
      const inbox = reader.open(channel);
      await (await inbox.next()).acknowledge();
      expect(await inbox.next()).toMatchObject({ id: ids[1], redelivered: false });
      await inbox.close();
      expect(await read(reader, channel, 2)).toMatchObject([
        { id: ids[1], redelivered: true, attempt: 1 },
        { id: ids[2] },
      ]);
    },
  );

  test.concurrent("all readers see one order, which keeps each sender's own", async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter({
      moderation: 'none',
    });
    const second = await subscriber('second');
    const numbered = (stem: string) => Array.from({ length: 12 }, (_, index) => `${stem} ${index}`);
    const [seenByFirst] = await Promise.all([
      readTexts(reader, channel, 24),
      sendEach(owner, channel, numbered('owner')),
      sendEach(writer, channel, numbered('writer')),
    ]);
    expect(await readTexts(second, channel, 24)).toEqual(seenByFirst);
    for (const stem of ['owner', 'writer'])
      expect(seenByFirst.filter((text) => text.startsWith(stem))).toEqual(numbered(stem));
  });
});
