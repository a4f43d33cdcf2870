import { describe, expect, test } from '@jest/globals';
import type { Request } from '../../sdk/index.js';
import { unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('channels, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent('a member creates a channel at once and owns it', async () => {
    const member = await stage.member('licensing');
    const name = unique('Applications');
    const channel = await member.channels.create({ name });
    expect(channel).toMatchObject({ name, owner: member.name, moderation: 'owner', predefined: false });
    expect(await stage.admin.channels.get(name)).toEqual(channel);
    await expect(stage.admin.channels.create({ name: name.toLowerCase() })).rejects.toMatchObject(
      refusal('already_exists'),
    );
  });

  test.concurrent('a member owns no more channels than its quota', async () => {
    const { owner, channel } = await stage.channel();
    await stage.admin.members.setQuotas(owner.name, { channels: 1 });
    const name = unique('second');
    await expect(owner.channels.create({ name })).rejects.toMatchObject(refusal('channel_quota'));
    await owner.channels.destroy(channel);
    expect(await owner.channels.create({ name })).toMatchObject({ name });
  });

  test.concurrent('only the owner changes settings, and those left out stay', async () => {
    const { owner, channel, reader } = await stage.channelWithReader({ description: 'Permits' });
    for (const other of [reader, stage.admin])
      await expect(other.channels.update(channel, { moderation: 'none' })).rejects.toMatchObject(
        refusal('forbidden'),
      );
    expect(await owner.channels.update(channel, { moderation: 'none' })).toMatchObject({
      description: 'Permits',
      moderation: 'none',
    });
  });

  test.concurrent('the catalogue finds channels by name, description and owner', async () => {
    const word = unique('Harbour');
    const { owner, channel } = await stage.channel({ name: `${word}-dues` });
    const [described, other] = [unique('described'), unique('other')];
    await owner.channels.create({ name: described, description: `All about the ${word}` });
    await owner.channels.create({ name: other });
    const seeker = await stage.member('seeker');
    const found = async (query: object) => (await all(seeker.channels.list(query))).map(({ name }) => name);
    expect(await found({ search: word.toUpperCase() })).toEqual([channel, described]);
    expect(await found({ owner: owner.name })).toEqual([channel, described, other]);
    expect(await found({ search: '%' })).toEqual([]);
  });

  test.concurrent('an owner hands a channel over, with its subscribers and held messages', async () => {
    const { owner, channel, reader, writer } = await stage.channelWithWriter();
    const heir = await stage.member('heir');
    const { id } = await writer.send(channel, 'waiting');
    await expect(heir.channels.update(channel, { owner: heir.name })).rejects.toMatchObject(
      refusal('forbidden'),
    );

    await owner.channels.update(channel, { owner: heir.name });
    expect(await nextNotice(heir, 'quayside.channel.handed-over')).toMatchObject({
      channel,
      from: owner.name,
    });
    await expect(owner.send(channel, 'mine')).rejects.toMatchObject(refusal('forbidden'));
    await expect(owner.held.approve(channel, id)).rejects.toMatchObject(refusal('forbidden'));
    await heir.held.approve(channel, id);
    await heir.send(channel, 'from the heir');
    expect(await readTexts(reader, channel, 2)).toEqual(['waiting', 'from the heir']);
  });

  test.concurrent('the administrator reassigns any channel, and both owners are told', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await stage.admin.channels.update(channel, { owner: reader.name });
    const notice = { channel, from: owner.name, to: reader.name, by: 'admin' };
    for (const party of [owner, reader])
      expect(await nextNotice(party, 'quayside.channel.handed-over')).toEqual(notice);
  });

  test.concurrent('the owner destroys a channel, and a new one of that name starts empty', async () => {
    const { owner, channel, reader } = await stage.channelWithReader();
    await owner.send(channel, 'old');
    await read(reader, channel);
    await expect(reader.channels.destroy(channel)).rejects.toMatchObject(refusal('forbidden'));
    await owner.channels.destroy(channel);
    await expect(owner.send(channel, 'late')).rejects.toMatchObject(refusal('not_found'));
    await expect(read(reader, channel)).rejects.toMatchObject(refusal('not_found'));

    await owner.channels.create({ name: channel });
    await expect(read(reader, channel)).rejects.toMatchObject(refusal('forbidden'));
    await owner.subscriptions.set(channel, reader.name);
    expect(await owner.send(channel, 'new')).toMatchObject({ status: 'published', sequence: 1 });
    expect(await readTexts(reader, channel)).toEqual(['new']);
  });

  test.concurrent(
    'destroying a channel with undelivered messages is refused with their count, unless forced',
    async () => {
      const { owner, channel, reader, writer } = await stage.channelWithWriter();
      const ids = await sendEach(owner, channel, ['one', 'two']);
      const held = await writer.send(channel, 'three');
      await expect(owner.channels.destroy(channel)).rejects.toMatchObject(
        refusal('undelivered_messages', { count: 3 }),
      );
      expect(await owner.channels.get(channel)).toMatchObject({ name: channel });

      await owner.channels.destroy(channel, { force: true });
      const reason = 'The channel was destroyed';
      expect(await nextNotice(owner, 'quayside.message.undelivered')).toMatchObject({ ids, reason });
      expect((await owner.track(ids[1])).recipients).toEqual([
        { member: reader.name, status: 'discarded', reason },
      ]);
      expect(await nextNotice(writer, 'quayside.message.rejected')).toMatchObject({ ids: [held.id], reason });
      expect(await writer.track(held.id)).toMatchObject({ status: 'rejected', reason });
    },
  );

  test.concurrent('a collecting channel is read by its owner alone', async () => {
    const { owner, channel, subscriber } = await stage.channel({ collecting: true, moderation: 'none' });
    const [supplier, rival] = await Promise.all([subscriber('supplier'), subscriber('rival')]);
    expect(await supplier.send(channel, 'invoice')).toMatchObject({ status: 'published', recipients: 1 });
    expect(await readTexts(owner, channel)).toEqual(['invoice']);
    await expect(read(rival, channel)).rejects.toMatchObject(refusal('forbidden'));
    for (const right of ['read', 'use'] as const) {
      await expect(owner.subscriptions.set(channel, rival.name, { right })).rejects.toMatchObject(
        refusal('conflict'),
      );
      await expect(rival.subscriptions.ask(channel, { right })).rejects.toMatchObject(refusal('conflict'));
    }
  });

  test.concurrent(
    'the reading of a collecting channel passes with it, once the backlog is read',
    async () => {
      const { owner, channel, subscriber } = await stage.channel({ collecting: true, moderation: 'none' });
      const [supplier, heir] = await Promise.all([subscriber('supplier'), subscriber('heir')]);
      await supplier.send(channel, 'before');
      await expect(owner.channels.update(channel, { owner: heir.name })).rejects.toMatchObject(
        refusal('undelivered_messages', { count: 1 }),
      );
      await read(owner, channel);
      await owner.channels.update(channel, { owner: heir.name });
      await supplier.send(channel, 'after');
      expect(await readTexts(heir, channel)).toEqual(['after']);
      await expect(read(owner, channel)).rejects.toMatchObject(refusal('forbidden'));
    },
  );

  describe('where the administrator must approve', () => {
    test('a new channel exists only once it is approved', async () => {
      const member = await stage.member('licensing');
      await stage.admin.policy.update({ channelApproval: true });
      const [wanted, unwanted] = [unique('wanted'), unique('unwanted')];
      const first = (await member.channels.create({ name: wanted, moderation: 'none' })) as Request;
      const second = (await member.channels.create({ name: unwanted })) as Request;
      await stage.admin.policy.update({ channelApproval: false });
      expect(first).toMatchObject({ kind: 'channel', status: 'pending', channel: wanted });
      for (const request of [first, second])
        expect(await nextNotice(stage.admin, 'quayside.request.made', 'administration')).toEqual(request);
      await expect(member.channels.get(wanted)).rejects.toMatchObject(refusal('not_found'));
      await expect(member.requests.approve(first.id)).rejects.toMatchObject(refusal('forbidden'));

      await stage.admin.requests.approve(first.id);
      await stage.admin.requests.reject(second.id, 'One is enough');
      expect(await nextNotice(member, 'quayside.request.decided')).toMatchObject({ status: 'approved' });
      expect(await nextNotice(member, 'quayside.request.decided')).toMatchObject({ reason: 'One is enough' });
      expect(await member.channels.get(wanted)).toMatchObject({ owner: member.name, moderation: 'none' });
      await expect(member.channels.get(unwanted)).rejects.toMatchObject(refusal('not_found'));
    });
  });
});
