import { describe, expect, test } from '@jest/globals';
import { removeExpired } from '../../broker/upkeep/retention.js';
import history from '../../extensions/history/index.js';
import { verifyExtension } from '../../extensions/index.js';
import type { Gateway } from '../../sdk/index.js';
import { numerals } from '../faults/scene.js';
import { basic, HttpClient } from '../http/client.js';
import { password, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { channelWith, useDatabase } from './kept-channel.js';

const system = useSystem();
const database = useDatabase(system);
const kept = (settings = {}) => channelWith(system, 'history', settings);
const texts = async (member: Gateway, channel: string, options = {}) =>
  (await all(member.history.list(channel, options))).map((message) => message.text());
const attached = { attachments: [{ name: 'plan', data: 'a plan' }] };

async function newReader(owner: Gateway, channel: string) {
  const reader = await system.member('latecomer');
  await owner.subscriptions.set(channel, reader.member);
  return reader;
}

test('history passes the verifier', async () => {
  expect(await verifyExtension(history)).toEqual({ faults: [] });
});

describe('a reader', () => {
  test('pages through the history from a sequence or a time', async () => {
    const { owner, reader, channel } = await kept();
    await Promise.all(numerals(250).map((text) => owner.send(channel, text)));
    const bytes = Buffer.from([0, 255, 254]);
    const { id } = await owner.send(channel, bytes, { type: 'binary' });

    const [last] = await all(reader.history.list(channel, { from: 251 }));
    expect(last).toMatchObject({ id, sequence: 251, sender: owner.member, type: 'binary', body: bytes });
    const everything = await all(reader.history.list(channel, { limit: 33 }));
    expect(everything.map(({ body }) => String(body))).toEqual([...numerals(250), String(bytes)]);
    expect(await all(reader.history.list(channel, { since: new Date(last.publishedAt) }))).toMatchObject([
      { id },
    ]);
    expect(await texts(reader, channel, { from: 252 })).toEqual([]);
    expect(await texts(reader, channel, { since: '2999-01-01T00:00:00Z' })).toEqual([]);
  });

  test('gets pages of a few megabytes at most', async () => {
    const { owner, reader, channel } = await kept();
    for (const text of numerals(4)) await owner.send(channel, text.repeat(3 * 2 ** 20));
    const client = new HttpClient(system.url, basic(reader.member, password));
    const { items, next } = (await client.call('GET', `/v1/channels/${channel}/history`)).json;
    expect([items.length, next]).toEqual([2, '2']);
  });

  test('gets nothing from before its right began, attachments included, unless the owner allows it', async () => {
    const { owner, channel } = await kept();
    const { id } = await owner.send(channel, 'before', attached);
    const late = await newReader(owner, channel);
    await owner.send(channel, 'after');
    expect(await texts(late, channel, { from: 1 })).toEqual(['after']);
    expect(await late.history.replay(channel, { from: 1 })).toMatchObject({ from: 2, queued: 1 });
    await expect(late.attachments.read(id, 0)).rejects.toMatchObject({ code: 'forbidden' });

    await owner.extensions.enable(channel, 'history', { allowEarlier: true });
    expect(await texts(late, channel)).toEqual(['before', 'after']);
    expect(String(await late.attachments.read(id, 0))).toBe('a plan');

    await owner.subscriptions.set(channel, late.member, { right: 'write' }, { force: true });
    await expect(late.attachments.read(id, 0)).rejects.toMatchObject({ code: 'forbidden' });
    for (const outsider of [late, owner, system.admin]) {
      await expect(texts(outsider, channel)).rejects.toMatchObject({ code: 'forbidden' });
      await expect(outsider.history.replay(channel)).rejects.toMatchObject({ code: 'forbidden' });
    }
  });

  test('finds what was sent while nobody read, but not what was withdrawn or has expired', async () => {
    const { owner, reader, channel } = await kept({ allowEarlier: true });
    await owner.subscriptions.remove(channel, reader.member);
    const [withdrawn, expired] = await Promise.all([
      owner.send(channel, 'withdrawn', attached),
      owner.send(channel, 'expired', { ...attached, expiresInSeconds: 1 }),
      owner.send(channel, 'stays'),
    ]);
    await owner.withdraw(withdrawn.id);
    const late = await newReader(owner, channel);
    await eventually(async () => expect(await texts(late, channel)).toEqual(['stays']));
    for (const { id } of [withdrawn, expired])
      await expect(late.attachments.read(id, 0)).rejects.toMatchObject({ code: 'forbidden' });
    expect(await late.history.replay(channel)).toMatchObject({ queued: 1 });
  });
});

describe('retention', () => {
  async function afterDays(days: number) {
    const columns = {
      journal: ['recorded_at', 'keep_until'],
      idempotency_keys: ['created_at', 'review_at'],
      attachments: ['used_at', 'review_at'],
    };
    for (const [table, names] of Object.entries(columns))
      await system.query(
        `UPDATE ${table} SET ${names.map((name) => `${name} = ${name} - interval '${days} days'`)}`,
      );
    await removeExpired(database());
  }

  async function delivered(days: number) {
    const cast = await kept({ keepSeconds: days * 86_400 });
    const { owner, reader, channel } = cast;
    const receiver = await reader.receive(channel, () => undefined);
    const { id } = await owner.send(channel, 'old', { ...attached, idempotencyKey: 'key' });
    const ofChannel = 'channel_id = (SELECT id FROM channels WHERE name = $1)';
    await eventually(async () => {
      expect((await owner.track(id)).recipients).toMatchObject([{ status: 'acknowledged' }]);
      const unconfirmed = `SELECT FROM channel_heads WHERE ${ofChannel} AND confirmed_through < last_sequence`;
      expect(await system.query(unconfirmed, [channel])).toEqual([]);
    });
    await receiver.close();
    const uploads = 'attachments WHERE uploader_id = (SELECT id FROM members WHERE name = $2)';
    const stored = async () => {
      const counts = `SELECT (SELECT count(parcel)::int FROM journal WHERE ${ofChannel}) AS bodies,
        (SELECT count(*)::int FROM ${uploads}) AS attachments`;
      return (await system.query(counts, [channel, owner.member]))[0];
    };
    return { ...cast, id, stored };
  }

  test('keeps a message and its attachments for the stated time, and then removes both', async () => {
    const { reader, channel, id, stored } = await delivered(100);
    await afterDays(99);
    expect(await texts(reader, channel)).toEqual(['old']);
    expect(String(await reader.attachments.read(id, 0))).toBe('a plan');
    expect(await system.query('SELECT FROM idempotency_keys WHERE review_at <= now()')).toEqual([]);

    await afterDays(2);
    expect(await texts(reader, channel)).toEqual([]);
    expect(await stored()).toEqual({ bodies: 0, attachments: 0 });
  });

  test('applies a shorter time to what is kept already, at once', async () => {
    const { owner, reader, channel, stored } = await delivered(100);
    await afterDays(40);
    await owner.extensions.enable(channel, 'history', { keepSeconds: 86_400 });
    expect(await texts(reader, channel)).toEqual([]);
    await afterDays(0);
    expect(await stored()).toEqual({ bodies: 0, attachments: 0 });
  });

  test('lets a disabled history run out its time unread, and removes that of a destroyed channel', async () => {
    const { owner, reader, channel, stored } = await delivered(100);
    await owner.extensions.disable(channel, 'history');
    await expect(texts(reader, channel)).rejects.toThrow('keeps no history');
    await afterDays(40);
    await owner.extensions.enable(channel, 'history', { keepSeconds: 100 * 86_400 });
    expect(await texts(reader, channel)).toEqual(['old']);

    await owner.channels.destroy(channel);
    await afterDays(0);
    expect(await stored()).toEqual({ bodies: 0, attachments: 0 });
  });
});
