import { expect, test } from '@jest/globals';
import { unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { listen, useKeyedMembers } from './keys-support.js';

const { member, channelWith } = useKeyedMembers();

/** Another channel of the same owner, with a reader of its own. */
async function downstream(owner, extensions: Record<string, object>) {
  const [channel, reader] = [unique('next'), await member('far')];
  await owner.channels.create({ name: channel, moderation: 'none' });
  await owner.subscriptions.set(channel, reader.member);
  for (const [name, settings] of Object.entries(extensions))
    await owner.extensions.enable(channel, name, settings);
  return { channel, reader };
}

test('a transformed copy passes a signed channel two hops on, and names the digest first verified', async () => {
  const { owner, writer, channel } = await channelWith({
    signing: {},
    scheduling: {},
    stamp: { text: 'seen' },
  });
  const middle = await downstream(owner, { composition: { from: [channel] } });
  const last = await downstream(owner, { signing: {}, composition: { from: [middle.channel] } });
  await writer.send(channel, 'plan', { priority: 5, expiresInSeconds: 600 });
  const { messages, expectTexts } = await listen(last.reader, last.channel, { signatures: 'require' });
  await expectTexts(['plan seen']);
  const { marks, verification } = messages[0];
  expect(verification).toMatchObject({ status: 'transformed', signer: writer.member, signed: { channel } });
  expect(marks?.signing).toEqual({ key: writer.signingKey.id, sha256: marks?.transformed?.sha256 });
});

test("a join passes a signed channel as the gateway's own", async () => {
  const { owner, writer, channel } = await channelWith({});
  const composition = { from: [channel], join: { timeoutSeconds: 60 } };
  const joined = await downstream(owner, { signing: {}, composition });
  const { messages } = await listen(joined.reader, joined.channel, { signatures: 'require' });
  await writer.send(channel, 'plan', { correlationId: 'case-17' });
  await eventually(() => expect(messages).toMatchObject([{ sender: 'quayside', verification: undefined }]));
});

test('an encrypted copy is read downstream by those whom it was also encrypted for', async () => {
  const { owner, writer, channel } = await channelWith({});
  const next = await downstream(owner, { signing: {}, encryption: {} });
  await owner.extensions.enable(channel, 'composition', { to: [next.channel] });
  await owner.extensions.enable(channel, 'encryption', { alsoFor: [next.reader.member] });
  await writer.send(channel, 'plan', { attachments: [{ name: 'a', data: 'annex' }] });
  const { messages, expectTexts } = await listen(next.reader, next.channel);
  await expectTexts(['plan']);
  expect([messages[0].verification?.status, String(await messages[0].readAttachment(0))]).toEqual([
    'verified',
    'annex',
  ]);
});

test('history and a replay are verified and decrypted, also after a rotation', async () => {
  const { writer, reader, channel } = await channelWith({ signing: {}, encryption: {}, history: {} });
  const { messages, expectTexts } = await listen(reader, channel);
  await writer.send(channel, 'plan');
  await expectTexts(['plan']);
  await writer.keys.retire(writer.signingKey.id);
  await reader.history.replay(channel);
  await expectTexts(['plan', 'plan']);
  const [past] = await all(reader.history.list(channel));
  expect([past.text(), past.verification?.status, messages[1].verification?.status]).toEqual([
    'plan',
    'verified',
    'verified',
  ]);
});
