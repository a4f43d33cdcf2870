import { createHash, generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { CompactSign, compactVerify } from 'jose';
import { verifyExtension } from '../../extensions/index.js';
import signing from '../../extensions/signing/index.js';
import { generateKeys } from '../../sdk/keyring.js';
import { numerals } from '../faults/scene.js';
import { unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { deadLettersOf, listen, rejectionBy, useKeyedMembers } from './keys-support.js';

const { system, member, channelWith, connectAs, overHttp } = useKeyedMembers();

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** Follows docs/extensions/signing.md, and uses nothing of the SDK. */
function signByHand(signer, payload: object, header = {}) {
  return new CompactSign(Buffer.from(JSON.stringify({ sender: signer.member, ...payload })))
    .setProtectedHeader({ alg: 'ES256', kid: signer.signingKey.id, typ: 'quayside-message', ...header })
    .sign(signer.privateKeys.keys[0]);
}

const text = (channel: string, body: string) => ({ channel, body: sha256(body), contentType: 'text/plain' });

test('the extension is as it declares', async () => {
  expect(await verifyExtension(signing)).toEqual({ faults: [] });
});

describe('a channel that requires signatures', () => {
  test('takes what the SDK signs, marks it, and the receiver verifies it', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {} });
    const { messages, expectTexts } = await listen(await connectAs(reader.member), channel);
    await writer.send(channel.toUpperCase(), 'plan', {
      type: 'plan.filed',
      correlationId: '案'.repeat(256),
      orderingKey: '件'.repeat(256),
      headers: { long: 'x'.repeat(8000) },
      expiresInSeconds: 600.0005,
      attachments: [{ name: 'a.txt', data: 'first' }],
    });
    await expectTexts(['plan']);
    const found = { key: writer.signingKey.id, sha256: sha256('plan') };
    expect(messages[0].marks).toEqual({ signing: found });
    expect(messages[0].verification).toMatchObject({ status: 'verified', signer: writer.member, ...found });
    expect(String(await messages[0].readAttachment(0))).toBe('first');
  });

  test.each([
    ['ed25519', {}],
    ['ec', { namedCurve: 'P-521' }],
    ['rsa', { modulusLength: 2048 }],
  ])('takes a signature with a key of the type %s', async (type, options) => {
    const { writer, reader, channel } = await channelWith({ signing: {} });
    const [{ id }] = await writer.keys.register(generateKeyPairSync(type as never, options).privateKey, {
      use: 'signing',
    });
    await writer.send(channel, 'plan');
    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(['plan']);
    expect(messages[0].verification).toMatchObject({ status: 'verified', key: id });
  });

  test('refuses an unsigned message, which can then be signed under the same idempotency key', async () => {
    const { writer, channel } = await channelWith({ signing: {} });
    const unsigned = writer.send(channel, 'plan', { idempotencyKey: 'once', sign: false });
    await expect(unsigned).rejects.toMatchObject(rejectionBy('signing', 'only messages that are signed'));
    const sent = await writer.send(channel, 'plan', { idempotencyKey: 'once' });
    expect(sent.status).toBe('published');
    expect(await writer.send(channel, 'plan', { idempotencyKey: 'once' })).toEqual(sent);
  });

  test('refuses a signature that was made for anything else', async () => {
    const { owner, writer, channel } = await channelWith({ signing: {}, scheduling: {} });
    const right = text(channel, 'plan');
    const send = async (signature, options = {}) =>
      writer.send(channel, 'plan', { contentType: 'text/plain', signature: await signature, ...options });
    const refusals: [string, Promise<string> | string, object?][] = [
      ['"body"', signByHand(writer, text(channel, 'another plan'))],
      ['"channel"', signByHand(writer, text('elsewhere', 'plan'))],
      ['"sender"', signByHand(writer, { ...right, sender: owner.member })],
      ['"type"', signByHand(writer, { ...right, type: 'draft' })],
      ['"correlationId"', signByHand(writer, right), { correlationId: 'added' }],
      ['"headers"', signByHand(writer, right), { headers: { added: '' } }],
      ['"attachments"', signByHand(writer, right), { attachments: [{ name: 'added', data: '' }] }],
      ['"priority"', signByHand(writer, right), { priority: 9 }],
      ['"deliverAt"', signByHand(writer, right), { deliverAt: new Date() }],
      ['"expiresInSeconds"', signByHand(writer, right), { expiresInSeconds: 9 }],
      ['typ must be', signByHand(writer, right, { typ: 'JWT' })],
      ['kid is not', signByHand(owner, { ...right, sender: writer.member })],
      ['kid is not', signByHand(writer, right, { kid: writer.encryptionKey.id })],
      [
        'verification failed',
        signByHand(owner, { ...right, sender: writer.member }, { kid: writer.signingKey.id }),
      ],
      ['kid is not', 'a.b.c'],
    ];
    for (const [reason, signature, options] of refusals)
      await expect(send(signature, options)).rejects.toMatchObject(rejectionBy('signing', reason));
    expect((await send(signByHand(writer, right))).sequence).toBe(1);
  });

  test('takes a signature that was made with jose alone, and one by the SDK can be checked so', async () => {
    const { writer, reader, channel, path } = await channelWith({ signing: {} });
    const payload = {
      ...text(channel, 'plan'),
      type: 'plan.filed',
      headers: sha256('a\0é\0b\0two\0'),
      attachments: sha256(`a.txt\0text/csv\0${sha256('1,2')}\0`),
    };
    const form = new FormData();
    form.append('body', new Blob(['plan'], { type: 'text/plain' }));
    form.append('attachment', new Blob(['1,2'], { type: 'text/csv' }), 'a.txt');
    const headers = {
      authorization: (await overHttp(writer)).authorization!,
      'quayside-signature': await signByHand(writer, payload),
      'quayside-type': 'plan.filed',
      'quayside-header-b': 'two',
      'quayside-header-a': '%C3%A9',
    };
    expect(
      (await fetch(`${system.url}${path}/messages`, { method: 'POST', headers, body: form })).status,
    ).toBe(201);

    await writer.send(channel, 'plan', {
      contentType: 'text/plain',
      type: 'plan.filed',
      headers: { b: 'two', a: 'é' },
      attachments: [{ name: 'a.txt', contentType: 'text/csv', data: '1,2' }],
    });
    const client = await overHttp(reader);
    const receive = async () => {
      const [message] = (await client.call('POST', `${path}/receive`, { json: { max: 1, waitSeconds: 10 } }))
        .json.messages;
      await client.call('POST', `${path}/acknowledge`, { json: { receipts: [message.receipt] } });
      return message;
    };
    await receive();
    const { signature, sender } = await receive();
    const checked = await compactVerify(
      signature,
      async ({ kid }) => (await client.call('GET', `/v1/members/${sender}/keys/${kid}`)).json.jwk,
    );
    expect(JSON.parse(Buffer.from(checked.payload).toString())).toEqual({ sender, ...payload });
  });

  test('a transformed message says so, and names the digest that was verified', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {}, stamp: { text: 'seen' } });
    await writer.send(channel, 'plan');
    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(['plan seen']);
    expect(messages[0].verification).toMatchObject({
      status: 'transformed',
      by: ['stamp'],
      sha256: sha256('plan'),
    });
  });

  test("a message in an alliance's name is signed by the member who acts, and its copies verify", async () => {
    const { owner, writer, reader, channel } = await channelWith({ signing: {} });
    const { name } = await writer.alliances.found({ name: unique('alliance'), invite: [reader.member] });
    await reader.alliances.join(name);
    await owner.subscriptions.set(channel, name, { right: 'write' });
    const acting = await connectAs(writer.member, { actingAs: name, keys: writer.privateKeys });
    await acting.send(channel, 'joint');
    await owner.send({ member: name }, 'to all');
    const [onChannel, inMailbox] = [await listen(reader, channel), await listen(writer, writer.mailbox)];
    await onChannel.expectTexts(['joint']);
    expect(onChannel.messages).toMatchObject([
      { sender: name, verification: { status: 'verified', signer: writer.member } },
    ]);
    const copy = await eventually(
      () => inMailbox.messages.find(({ sender }) => sender === owner.member)!.verification,
    );
    expect(copy).toMatchObject({ status: 'verified', signed: { channel: `@${name}` } });
  });
});

describe('rotation', () => {
  test('a sender goes on in order when its key is retired elsewhere, and earlier messages still verify', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {} });
    const next = await generateKeys();
    const sender = await connectAs(writer.member, { keys: [writer.privateKeys, next] });
    await sender.send(channel, 'before');
    const [{ id }] = await writer.keys.register(next);
    await writer.keys.retire(writer.signingKey.id);
    await Promise.all(numerals(20).map((body) => sender.send(channel, body)));

    const { messages, expectTexts } = await listen(reader, channel);
    await expectTexts(['before', ...numerals(20)]);
    expect([messages[0].verification, messages[20].verification]).toMatchObject([
      { status: 'verified', key: writer.signingKey.id },
      { status: 'verified', key: id },
    ]);
  });

  test('a sender whose only key has been retired is told, rather than sending unsigned', async () => {
    const { writer, channel } = await channelWith({});
    await writer.keys.retire(writer.signingKey.id);
    await expect(writer.send(channel, 'plan')).rejects.toThrow('signing key that is registered and active');
  });

  test('the channel refuses a retired key', async () => {
    const { writer, channel } = await channelWith({ signing: {} });
    await writer.keys.retire(writer.signingKey.id);
    const signature = await signByHand(writer, text(channel, 'plan'));
    await expect(
      writer.send(channel, 'plan', { contentType: 'text/plain', signature }),
    ).rejects.toMatchObject(rejectionBy('signing', 'was retired'));
  });

  test('what a revoked key has signed becomes a dead letter', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {} });
    const { id } = await writer.send(channel, 'plan');
    await writer.keys.revoke(writer.signingKey.id);
    const { messages } = await listen(reader, channel);
    expect((await deadLettersOf(reader, channel))[0].reason).toContain('has been revoked');
    const letter = await reader.deadLetters.get(channel, reader.member, id);
    expect([messages, letter.text(), letter.verification?.status]).toEqual([[], 'plan', 'invalid']);
  });

  test('what a member signed verifies after it has been unregistered', async () => {
    const [leaver, reader] = await Promise.all([member('leaver'), member('reader')]);
    await leaver.send({ member: reader.member }, 'farewell');
    await system.admin.members.unregister(leaver.member);
    const { messages, expectTexts } = await listen(reader, reader.mailbox);
    await expectTexts(['farewell']);
    expect(messages[0].verification?.status).toBe('verified');
  });
});

describe('a receiver, where the gateway checks nothing', () => {
  async function mixedChannel() {
    const { writer, reader, channel } = await channelWith({});
    const signature = await signByHand(writer, text(channel, 'pay 10'));
    await writer.send(channel, 'pay 1000', { contentType: 'text/plain', signature });
    await writer.send(channel, 'unsigned', { sign: false });
    await writer.send(channel, 'signed');
    return { reader, channel };
  }

  test('keeps a wrongly signed message from its handler, and says why', async () => {
    const { reader, channel } = await mixedChannel();
    const { errors, expectTexts } = await listen(reader, channel);
    await expectTexts(['unsigned', 'signed']);
    const [{ id, reason }] = await deadLettersOf(reader, channel);
    expect(errors).toMatchObject([{ code: 'bad_signature', message: reason, details: { id } }]);
  });

  test('can require signatures, also in a loop', async () => {
    const { reader, channel } = await mixedChannel();
    const loop = reader.messages(channel, { signatures: 'require', onError: () => {} });
    expect((await loop.next()).value?.text()).toBe('signed');
    await loop.return();
    await deadLettersOf(reader, channel, 2);
  });

  test('can ask to judge for itself', async () => {
    const { reader, channel } = await mixedChannel();
    const { messages, expectTexts } = await listen(reader, channel, { signatures: 'report' });
    await expectTexts(['pay 1000', 'unsigned', 'signed']);
    expect(messages.map(({ verification }) => verification?.status)).toEqual([
      'invalid',
      undefined,
      'verified',
    ]);
  });
});
