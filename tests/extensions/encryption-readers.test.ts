import { describe, expect, test } from '@jest/globals';
import { generalDecrypt } from 'jose';
import { generateKeys } from '../../sdk/keyring.js';
import { numerals } from '../faults/scene.js';
import { eventually } from '../support/waiting.js';
import { deadLettersOf, listen, rejectionBy, useKeyedMembers } from './keys-support.js';

const { system, member, channelWith, connectAs, overHttp } = useKeyedMembers();

describe('when readers change', () => {
  test('a removed reader cannot read later messages even if it gets hold of them, and a new one can', async () => {
    const { owner, writer, reader, channel, path } = await channelWith({ encryption: {} });
    const newcomer = await member('newcomer');
    await writer.send(channel, 'before');
    await owner.subscriptions.set(channel, newcomer.member);
    await owner.subscriptions.remove(channel, reader.member, { force: true });
    await writer.send(channel, 'after');

    const { json } = await (
      await overHttp(newcomer)
    ).call('POST', `${path}/receive`, { json: { waitSeconds: 10 } });
    const decryptAs = ({ privateKeys }) =>
      generalDecrypt(JSON.parse(json.messages[0].body), privateKeys.keys[1]);
    expect(Buffer.from((await decryptAs(newcomer)).plaintext).toString()).toMatch(/\nafter$/);
    await expect(decryptAs(reader)).rejects.toThrow('decryption operation failed');
  });

  test('sends that are under way all succeed, once and in order', async () => {
    const { owner, writer, reader, channel } = await channelWith({ signing: {}, encryption: {} });
    const guest = await member('guest');
    const bodies = numerals(400);
    const sends = [];
    for (let turn = 0; turn < 8; turn++) {
      for (const [place, body] of bodies.slice(50 * turn, 50 * turn + 50).entries()) {
        const attachments = place === 25 ? [{ name: 'a', data: body }] : undefined;
        sends.push(writer.send(channel, body, { attachments, idempotencyKey: place % 2 ? body : undefined }));
      }
      await sends[50 * turn];
      if (turn % 2 === 0) await owner.subscriptions.set(channel, guest.member);
      else await owner.subscriptions.remove(channel, guest.member, { force: true });
    }
    expect((await Promise.all(sends)).map(({ sequence }) => sequence)).toEqual(
      bodies.map((_, place) => place + 1),
    );
    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(bodies);
    expect(String(await messages[375].readAttachment(0))).toBe(bodies[375]);
  });

  test('a held message stays encrypted for the readers that it was sent to', async () => {
    const { owner, writer, reader, channel } = await channelWith({ encryption: {} }, { moderation: 'owner' });
    const newcomer = await member('newcomer');
    const { id } = await writer.send(channel, 'plan');
    await owner.subscriptions.set(channel, newcomer.member);
    await owner.held.approve(channel, id);
    await (await listen(reader, channel)).expectTexts(['plan']);
    await listen(newcomer, channel);
    expect((await deadLettersOf(newcomer, channel))[0].reason).toContain('not encrypted for any key');
  });

  test('a reader that rotates reads both earlier and later messages', async () => {
    const { writer, reader, channel } = await channelWith({ encryption: {} });
    await writer.send(channel, 'before');
    await reader.keys.register(await generateKeys());
    await writer.send(channel, 'between');
    await reader.keys.retire(reader.encryptionKey.id);
    await writer.send(channel, 'after');
    const old = await listen(await connectAs(reader.member, { keys: reader.privateKeys }), channel);
    await eventually(() => expect(old.errors).not.toEqual([]));
    await old.expectTexts(['before', 'between']);
    await old.receiver.close();
    await (await listen(reader, channel)).expectTexts(['after']);
  });
});

describe('a reader without a key', () => {
  test('has messages refused in its name until it registers one', async () => {
    const { owner, writer, channel } = await channelWith({ encryption: {} });
    const late = await system.member('late');
    await writer.send(channel, 'before');
    await owner.subscriptions.set(channel, late.member);
    await expect(writer.send(channel, 'refused')).rejects.toMatchObject(
      rejectionBy('encryption', late.member),
    );
    await late.keys.register(await generateKeys());
    await writer.send(channel, 'plan');
    await (await listen(late, channel)).expectTexts(['plan']);
  });

  test('is skipped if the owner says so, and then has dead letters', async () => {
    const { owner, writer, reader, channel } = await channelWith({ encryption: { withoutKey: 'skip' } });
    const late = await system.member('late');
    await owner.subscriptions.set(channel, late.member);
    const { id } = await writer.send(channel, 'plan');
    await (await listen(reader, channel)).expectTexts(['plan']);
    await listen(late, channel);
    await deadLettersOf(late, channel);
    expect((await late.deadLetters.get(channel, late.member, id)).undecryptable).toContain(late.member);
  });
});

describe('an idempotency key', () => {
  const options = (data = 'plan') => ({ idempotencyKey: 'case-17', attachments: [{ name: 'a', data }] });

  test('finds a resend after a restart, a change of readers and a rotation, and refuses other content', async () => {
    const { owner, writer, reader, channel } = await channelWith({ encryption: {} });
    const first = await writer.send(channel, 'yes', options());
    await owner.subscriptions.set(channel, owner.member);
    const restarted = await connectAs(writer.member, { keys: [await generateKeys(), writer.privateKeys] });
    await restarted.keys.register();
    expect(await restarted.send(channel, 'yes', options())).toEqual(first);
    const conflict = { code: 'idempotency_conflict' };
    await expect(restarted.send(channel, 'no', options())).rejects.toMatchObject(conflict);
    await expect(restarted.send(channel, 'yes', options('other'))).rejects.toMatchObject(conflict);
    await restarted.send(channel, 'next');
    await (await listen(reader, channel)).expectTexts(['yes', 'next']);
  });

  test('leaves no fingerprint in the journal', async () => {
    const { writer, channel } = await channelWith({ encryption: {} });
    await writer.send(channel, 'yes', options());
    expect(await system.query(`SELECT FROM journal WHERE journal::text ~ 'fingerprint'`)).toEqual([]);
  });

  test('is refused on a connection that has no secret to hide the content with', async () => {
    const { writer, channel } = await channelWith({ encryption: {} });
    const keyless = await connectAs(writer.member, { encrypt: true });
    await expect(keyless.send(channel, 'yes', options())).rejects.toThrow('needs a connection with keys');
  });
});

test('signed and encrypted sends arrive once and in order though their gateway stops', async () => {
  const { writer, reader, channel } = await channelWith({ signing: {}, encryption: {} });
  const leaving = await system.addGateway();
  const sender = await connectAs(writer.member, { url: [leaving.url, system.url], keys: writer.privateKeys });
  const sends = numerals(600).map((body) => sender.send(channel, body));
  await sends[0];
  await Promise.all([leaving.stop(), ...sends]);
  await (await listen(reader, channel)).expectTexts(numerals(600));
});
