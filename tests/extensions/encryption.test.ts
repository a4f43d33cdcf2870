import { createHash, generateKeyPairSync, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import { generalDecrypt, GeneralEncrypt } from 'jose';
import encryption from '../../extensions/encryption/index.js';
import { verifyExtension } from '../../extensions/index.js';
import { all, eventually } from '../support/waiting.js';
import { deadLettersOf, listen, rejectionBy, useKeyedMembers } from './keys-support.js';

const { system, member, channelWith, connectAs, overHttp } = useKeyedMembers();

const contentType = 'application/vnd.quayside.encrypted+json';

/** Follows docs/extensions/encryption.md, and uses nothing of the SDK. */
async function encryptByHand(sender: string, body: string, readers, group?: string) {
  const manifest = JSON.stringify({ sender, contentType: 'text/plain' });
  const jwe = new GeneralEncrypt(Buffer.from(`${manifest}\n${body}`)).setProtectedHeader({
    enc: 'A256GCM',
    group,
  });
  for (const { encryptionKey } of readers)
    jwe
      .addRecipient(encryptionKey.jwk)
      .setUnprotectedHeader({ alg: 'ECDH-ES+A256KW', kid: encryptionKey.id });
  return jwe.encrypt();
}

async function senderOverHttp(writer, path: string) {
  const client = await overHttp(writer);
  return async (jwe) =>
    (
      await client.call('POST', `${path}/messages`, {
        json: await jwe,
        headers: { 'content-type': contentType },
      })
    ).json;
}

const journalOf = (channel: string) =>
  system.query('SELECT FROM journal JOIN channels ON channels.id = channel_id WHERE name = $1', [channel]);

test('the extension is as it declares', async () => {
  expect(await verifyExtension(encryption)).toEqual({ faults: [] });
});

describe('an encrypted channel', () => {
  test('gives readers what was sent, signed too, and the gateway none of it', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {}, encryption: {} });
    const plan = Buffer.concat([Buffer.from('top secret'), randomBytes(200_000)]);
    const attachments = [
      { name: 'secret plan.pdf', contentType: 'application/pdf', data: Readable.from([plan]) },
      { name: 'empty', data: '' },
    ];
    const { id } = await writer.send(channel, { applicant: 'Café\nSol' }, { type: 'filed', attachments });
    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(['{"applicant":"Café\\nSol"}']);
    const sha256 = createHash('sha256').update(plan).digest('hex');
    expect(messages[0]).toMatchObject({
      encrypted: true,
      type: 'filed',
      contentType: 'application/json',
      verification: { status: 'verified' },
      attachments: [
        { index: 0, name: 'secret plan.pdf', contentType: 'application/pdf', size: plan.length, sha256 },
        { name: 'empty', size: 0 },
      ],
    });
    expect((await messages[0].readAttachment(0)).equals(plan)).toBe(true);
    expect(await messages[0].readAttachment(1)).toHaveLength(0);

    expect((await reader.attachments.read(id, 0)).includes('top secret')).toBe(false);
    expect(
      await system.query(`SELECT FROM journal WHERE journal::text ~ 'secret plan|application/pdf'`),
    ).toEqual([]);
    expect(await journalOf(channel)).toHaveLength(1);
  });

  test.each([
    ['x25519', {}],
    ['rsa', { modulusLength: 2048 }],
  ])('encrypts for a key of the type %s', async (type, options) => {
    const { writer, reader, channel } = await channelWith({ encryption: {} });
    const { privateKey } = generateKeyPairSync(type as never, options);
    await reader.keys.register(privateKey, { use: 'encryption' });
    await writer.send(channel, 'plan');
    await (await listen(await connectAs(reader.member, { keys: privateKey }), channel)).expectTexts(['plan']);
  });

  test('can be written and read with jose alone', async () => {
    const { owner, writer, reader, channel, path } = await channelWith({ encryption: {} });
    await owner.subscriptions.set(channel, owner.member);
    const send = await senderOverHttp(writer, path);
    await writer.send(channel, 'by the SDK');
    await send(encryptByHand(writer.member, 'by hand', [reader, owner]));
    await (await listen(reader, channel)).expectTexts(['by the SDK', 'by hand']);

    const { json } = await (
      await overHttp(owner)
    ).call('POST', `${path}/receive`, { json: { waitSeconds: 10 } });
    const { plaintext } = await generalDecrypt(JSON.parse(json.messages[0].body), owner.privateKeys.keys[1]);
    const [manifest, body] = Buffer.from(plaintext).toString().split('\n');
    expect([JSON.parse(manifest), body]).toEqual([
      { sender: writer.member, contentType: 'text/plain; charset=utf-8', attachments: [] },
      'by the SDK',
    ]);
  });

  test('refuses plaintext, however it is labelled, without quoting it', async () => {
    const { writer, reader, channel, path } = await channelWith({ encryption: {} });
    const jwe = await encryptByHand(writer.member, 'plan', [reader]);
    const attempts: [string, unknown, object][] = [
      ['the body is not', 'secret', {}],
      ['it is not JSON', 'secret', { contentType }],
      ['no members but', { ...jwe, note: 'secret' }, { contentType }],
      ['must be base64url', { ...jwe, ciphertext: 'a secret' }, { contentType }],
      ['recipients', { ...jwe, recipients: [] }, { contentType }],
      ['attachment 0 is not', jwe, { contentType, attachments: [{ name: 'a', data: 'secret' }] }],
    ];
    for (const [reason, body, options] of attempts) {
      const error = await (
        await connectAs(writer.member)
      )
        .send(channel, body, options)
        .catch((error) => error);
      expect(error).toMatchObject(rejectionBy('encryption', reason));
      expect(error.message).not.toContain('secret');
    }
    expect((await (await senderOverHttp(writer, path))(jwe)).sequence).toBe(1);
  });

  test('refuses a message that leaves a reader out, or is for anyone else', async () => {
    const { owner, writer, reader, path } = await channelWith({ encryption: {} });
    const send = await senderOverHttp(writer, path);
    expect((await send(encryptByHand(writer.member, '', [owner]))).detail).toContain(`of ${reader.member}`);
    expect((await send(encryptByHand(writer.member, '', [reader, owner]))).detail).toContain(
      'no present reader',
    );
  });

  test('refuses the rest of a group once it has refused one of it', async () => {
    const { owner, writer, reader, path } = await channelWith({ encryption: {} });
    const send = await senderOverHttp(writer, path);
    await send(encryptByHand(writer.member, 'first', [owner], 'one'));
    expect((await send(encryptByHand(writer.member, 'second', [reader], 'one'))).detail).toContain(
      'its group',
    );
    expect((await send(encryptByHand(writer.member, 'first', [reader], 'two'))).status).toBe('published');
  });

  test('cannot be combined with an extension that reads bodies', async () => {
    const { owner, channel } = await channelWith({ encryption: {} });
    await expect(owner.extensions.enable(channel, 'stamp')).rejects.toThrow(
      /stamp.*encryption|encryption.*stamp/,
    );
  });

  test('says so if a body is too large once encrypted', async () => {
    const { writer, channel } = await channelWith({ encryption: {} });
    await expect(writer.send(channel, Buffer.alloc(7_000_000))).rejects.toMatchObject({ code: 'too_large' });
    expect((await writer.send(channel, Buffer.alloc(6_000_000))).status).toBe('published');
  });

  test('shows a held message to an owner only if it was encrypted for the owner too', async () => {
    const { owner, writer, channel } = await channelWith({ encryption: {} }, { moderation: 'owner' });
    const closed = await owner.held.get(channel, (await writer.send(channel, 'first')).id);
    expect(closed.undecryptable).toContain('not encrypted for any key');
    expect(() => closed.text()).toThrow(closed.undecryptable);

    await expect(owner.extensions.enable(channel, 'encryption', { alsoFor: ['nobody'] })).rejects.toThrow(
      'alsoFor.0',
    );
    await owner.extensions.enable(channel, 'encryption', { alsoFor: [owner.member.toUpperCase()] });
    const { id } = await writer.send(channel, 'second', { attachments: [{ name: 'a', data: 'plan' }] });
    const held = await owner.held.get(channel, id);
    expect([held.text(), String(await held.readAttachment(0))]).toEqual(['second', 'plan']);
  });
});

describe('a sender', () => {
  test('without keys learns from one refusal, and lets no more plaintext out', async () => {
    const { writer, reader, channel } = await channelWith({ encryption: {} });
    const keyless = await connectAs(writer.member);
    const first = keyless.send(channel, 'first');
    const slow = async function* () {
      await first.catch(() => {});
      yield Buffer.from('late');
    };
    const behind = [
      keyless.send(channel, 'second', { attachments: [{ name: 'a', data: slow() }] }),
      keyless.send(channel, 'third'),
    ];
    const results = await Promise.allSettled([first, ...behind]);
    expect(results).toMatchObject(Array(3).fill({ reason: rejectionBy('encryption', 'only encrypted') }));
    await keyless.send(channel, 'fourth');
    await (await listen(reader, channel)).expectTexts(['fourth']);
    expect(await journalOf(channel)).toHaveLength(2);
  });

  test('that is told to encrypt does so anywhere, or sends nothing', async () => {
    const [reader, withoutKey] = await Promise.all([member('reader'), system.member('reader')]);
    const sender = await connectAs('admin', { encrypt: true });
    await sender.send({ member: reader.member }, 'plan');
    const { messages, expectTexts } = await listen(reader, reader.mailbox);
    await expectTexts(['plan']);
    expect(messages[0].encrypted).toBe(true);
    await expect(sender.send({ member: withoutKey.member }, 'plan')).rejects.toThrow('No encryption key');
    expect(await journalOf(`@${withoutKey.member}`)).toEqual([]);
  });

  test('does not notice that encryption was enabled, unless a stream has been used up', async () => {
    const { owner, writer, reader, channel } = await channelWith({});
    await writer.send(channel, 'open');
    await owner.extensions.enable(channel, 'encryption');
    await writer.send(channel, 'closed', { attachments: [{ name: 'a', data: 'plan' }] });
    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(['open', 'closed']);
    expect(messages.map(({ encrypted }) => encrypted)).toEqual([false, true]);
    expect(String(await messages[1].readAttachment(0))).toBe('plan');

    await owner.extensions.disable(channel, 'encryption');
    const streamer = await connectAs(writer.member, { keys: writer.privateKeys });
    const data = (async function* () {
      await owner.extensions.enable(channel, 'encryption');
      yield Buffer.from('plan');
    })();
    await expect(streamer.send(channel, '', { attachments: [{ name: 'a', data }] })).rejects.toMatchObject(
      rejectionBy('encryption', 'only encrypted'),
    );
  });
});

test("a handler's error, which may quote the plaintext, does not reach the gateway", async () => {
  const { owner, writer, reader, channel } = await channelWith({ encryption: {} });
  await owner.subscriptions.set(channel, reader.member, { maxAttempts: 1 });
  const { id } = await writer.send(channel, 'top secret');
  await reader.receive(channel, (message) => message.json());
  await deadLettersOf(reader, channel);
  const letter = await reader.deadLetters.get(channel, reader.member, id);
  expect([letter.error, letter.text()]).toEqual(['The handler threw an error', 'top secret']);
});

describe('a receiver that cannot decrypt', () => {
  test('waits, saying which key it lacks, and loses neither messages nor their order', async () => {
    const { writer, reader, channel } = await channelWith({ encryption: {} });
    await Promise.all(['one', 'two'].map((body) => writer.send(channel, body)));
    const keyless = await connectAs(reader.member);
    const { errors, messages, expectTexts } = await listen(keyless, channel);
    const lack = { code: 'undecryptable', message: expect.stringContaining(reader.encryptionKey.id) };
    await eventually(() => expect(errors[0]).toMatchObject(lack));
    expect(messages).toEqual([]);
    await keyless.keys.register(reader.privateKeys);
    await expectTexts(['one', 'two']);
    expect(await all(reader.deadLetters.list(channel, reader.member))).toEqual([]);
  });

  test("makes a dead letter of what is damaged, or is another sender's ciphertext, and goes on", async () => {
    const { owner, writer, reader, channel, path } = await channelWith({ encryption: {} });
    const send = await senderOverHttp(writer, path);
    await send({ ...(await encryptByHand(writer.member, 'damaged', [reader])), ciphertext: 'AAAA' });
    await send(encryptByHand(owner.member, 'copied', [reader]));
    await writer.send(channel, 'sound');
    await (await listen(reader, channel)).expectTexts(['sound']);
    expect((await deadLettersOf(reader, channel, 2)).map(({ reason }) => reason)).toEqual([
      expect.stringContaining('decryption operation failed'),
      expect.stringContaining('another member than its sender'),
    ]);
  });
});
