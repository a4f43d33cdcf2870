import { createHash, randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { useSystem } from '../support/system.js';
import { drivers } from './drivers/index.js';
import { read, refusal, useStage } from './stage.js';

const system = useSystem();
const note = { name: 'note.txt', contentType: 'text/plain', data: Buffer.from('Keep the exit clear') };
const withNote = { attachments: [note] };

describe.each(drivers)('attachments, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('attachments arrive byte for byte, with name, type, size and checksum', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const attachments = [
      { name: 'planta 平面图.pdf', contentType: 'application/pdf', data: randomBytes(2_500_000) },
      { name: 'empty', contentType: 'application/octet-stream', data: Buffer.alloc(0) },
      note,
    ];
    await owner.send(channel, 'See the plan', { attachments });
    const [message] = await read(reader, channel);
    expect(message.body.toString()).toBe('See the plan');
    expect(message.attachments).toEqual(
      attachments.map(({ data, ...file }, index) => {
        return { ...file, index, size: data.length, sha256: createHash('sha256').update(data).digest('hex') };
      }),
    );
    for (const [index, { data }] of attachments.entries())
      expect((await reader.readAttachment(message.id, index)).equals(data)).toBe(true);
    await expect(reader.readAttachment(message.id, 3)).rejects.toMatchObject(refusal('not_found'));
  });

  test.concurrent('a body keeps its charset when attachments come with it', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const contentType = 'text/plain; charset=iso-8859-1';
    await owner.send(channel, Buffer.from('café', 'latin1'), {
      contentType,
      attachments: [{ ...note, contentType }],
    });
    expect(await read(reader, channel)).toMatchObject([{ contentType, attachments: [{ contentType }] }]);
  });

  test.concurrent('only those entitled to a message can read its attachments', async () => {
    const { owner, channel, reader, writer, subscriber } = await stage.channelWithWriter();
    const { id } = await owner.send(channel, 'See the note', withNote);
    const latecomer = await subscriber('latecomer');
    for (const entitled of [owner, reader]) expect(await entitled.readAttachment(id, 0)).toEqual(note.data);
    await owner.subscriptions.remove(channel, reader.name, { force: true });
    for (const other of [writer, latecomer, reader, stage.admin])
      await expect(other.readAttachment(id, 0)).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent(
    "a held message's attachments are for the owner, and for readers once it is approved",
    async () => {
      const { owner, channel, reader, writer } = await stage.channelWithWriter();
      const { id } = await writer.send(channel, 'See the note', withNote);
      expect(await owner.readAttachment(id, 0)).toEqual(note.data);
      await expect(reader.readAttachment(id, 0)).rejects.toMatchObject(refusal('forbidden'));
      await owner.held.approve(channel, id);
      await read(reader, channel);
      expect(await reader.readAttachment(id, 0)).toEqual(note.data);
    },
  );

  test.concurrent("a withdrawn message's attachments are withdrawn with it", async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const { id } = await owner.send(channel, 'A mistake', withNote);
    await owner.withdraw(id);
    await expect(reader.readAttachment(id, 0)).rejects.toMatchObject(refusal('forbidden'));
  });

  test.concurrent('an attachment that was damaged in storage is never passed off as whole', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    const attachments = [100, 2_500_000].map((size) => ({ ...note, data: randomBytes(size) }));
    const { id } = await owner.send(channel, 'See the plans', { attachments });
    await system.query(
      `UPDATE attachment_chunks SET bytes = set_byte(bytes, 0, 255 - get_byte(bytes, 0))
       FROM attachments JOIN members ON members.id = uploader_id WHERE attachments.id = attachment_id AND name = $1`,
      [owner.name],
    );
    await expect(reader.readAttachment(id, 0)).rejects.toMatchObject(refusal('corrupted'));
    // A long one is on its way before the damage shows, so its download breaks off.
    await expect(reader.readAttachment(id, 1)).rejects.toThrow(/broke off|terminated/);
  });
});
