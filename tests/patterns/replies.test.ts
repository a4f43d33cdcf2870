import { describe, expect, test } from '@jest/globals';
import { useKeyedMembers } from '../extensions/keys-support.js';
import { collect } from '../faults/scene.js';
import { unique } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { exchangeOn, mailUpToNow, repliesTo } from './exchange.js';

const { system, channelWith } = useKeyedMembers();

async function takeOne(member, target) {
  for await (const message of member.messages(target)) return message.acknowledge().then(() => message);
}

describe('a decoupled request', () => {
  test('is answered once, with attachments, after both sides have restarted on another gateway', async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system);
    const { correlationId } = await requester.ask(channel, 'Your opinion?');
    const { id, sender, request } = await takeOne(provider, channel);
    const stored = JSON.stringify({ id, sender, request, correlationId: null });
    await Promise.all([requester.close(), provider.close()]);

    const { url } = await system.addGateway();
    const [asker, adviser] = await Promise.all(
      [requester, provider].map(({ member }) => system.connect(member, url)),
    );
    const answer = (body) =>
      adviser.reply(JSON.parse(stored), body, { attachments: [{ name: 'why.txt', data: 'Because' }] });
    const sent = await answer('In favour');
    expect((await answer('In favour')).id).toBe(sent.id);
    await expect(answer('Against')).rejects.toMatchObject({ code: 'idempotency_conflict' });

    const mail = await mailUpToNow(asker, owner);
    expect(mail).toMatchObject([{ correlationId, sender: provider.member, reply: { to: id } }]);
    expect(String(await mail[0].readAttachment(0))).toBe('Because');
  });

  test('can be answered by a recipient only, and only to its requester', async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system);
    await requester.ask(channel, 'Your opinion?');
    await requester.send(channel, 'One-way');
    const [request, plain] = [await takeOne(provider, channel), await takeOne(provider, channel)];
    const latecomer = await system.member('latecomer');
    await owner.subscriptions.set(channel, latecomer.member);
    const forbidden = { code: 'forbidden' };
    for (const stranger of [owner, latecomer, system.admin])
      await expect(stranger.reply(request, 'Forged')).rejects.toMatchObject(forbidden);
    await expect(provider.reply(plain, 'Unasked')).rejects.toMatchObject(forbidden);
    await expect(provider.reply({ ...request, sender: owner.member }, 'Astray')).rejects.toThrow(
      'must go to',
    );
    await owner.subscriptions.remove(channel, provider.member);
    await expect(provider.reply(request, 'Too late')).rejects.toMatchObject(forbidden);
    expect(await mailUpToNow(requester, owner)).toEqual([]);
  });

  test('that expires gets an error reply with its correlation id', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const replies = await repliesTo(requester);
    await requester.ask(channel, 'Quick', { expiresInSeconds: 0.1, correlationId: 'case-4' });
    await eventually(() =>
      expect(replies).toMatchObject([{ correlationId: 'case-4', reply: { isError: true } }]),
    );
    expect(replies[0].json()).toMatchObject({ code: 'timeout', recipient: provider.member });
  });

  test('may name a reply channel that both sides can write to', async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system);
    const replyTo = unique('results');
    await owner.channels.create({ name: replyTo, moderation: 'none' });
    await owner.subscriptions.set(replyTo, owner.member);
    const [results, errors] = [await collect(owner, replyTo), await repliesTo(requester)];
    const allow = ({ member }) => owner.subscriptions.set(replyTo, member, { right: 'write' });
    await provider.serve(channel, (request) => `re ${request.text()}`);

    await expect(requester.ask(channel, 'first', { replyTo })).rejects.toMatchObject({ code: 'forbidden' });
    await allow(requester);
    await requester.ask(channel, 'second', { replyTo });
    await eventually(() => expect(errors[0].json().message).toContain(`${provider.member} may not write`));
    await allow(provider);
    const { correlationId } = await requester.ask(channel, 'third', { replyTo });
    await eventually(() =>
      expect(results.map((reply) => [reply.text(), reply.correlationId])).toEqual([
        ['re third', correlationId],
      ]),
    );
    expect(errors).toHaveLength(1);
  });
});

describe('a conversation', () => {
  test('lets either side write at any time', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const [heardByRequester, heardByProvider] = [await repliesTo(requester), await repliesTo(provider)];
    const { correlationId } = await requester.ask(channel, 'Start');
    const request = await takeOne(provider, channel);
    for (const text of ['Half', 'Half']) await provider.reply(request, text, { interim: true });
    await eventually(() => expect(heardByRequester).toHaveLength(2));
    for (const text of ['Faster', 'Please']) await requester.reply(heardByRequester[0], text);
    await provider.reply(request, 'Done');
    const told = (messages) => messages.map((message) => [message.text(), message.correlationId]);
    const inCase = (...texts) => texts.map((text) => [text, correlationId]);
    await eventually(() => expect(told(heardByRequester)).toEqual(inCase('Half', 'Half', 'Done')));
    await eventually(() => expect(told(heardByProvider)).toEqual(inCase('Faster', 'Please')));
  });

  test('reports progress to a caller who waits, and who can answer it', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const heard = await repliesTo(provider);
    await provider.serve(channel, async (request) => {
      await provider.reply(request, 'Go on?', { interim: true });
      return eventually(() => `Done, since you said: ${heard[0].text()}`);
    });
    const reply = await requester.request(channel, 'Start', {
      onProgress: (step) => requester.reply(step, 'yes'),
    });
    expect(reply.text()).toBe('Done, since you said: yes');
  });
});

describe('a reply, like any message,', () => {
  test('is signed, and encrypted if its request was, errors too', async () => {
    const { writer, reader, channel } = await channelWith({ signing: {}, encryption: {} });
    await reader.serve(channel, (request) =>
      request.text() === 'bad' ? Promise.reject(new Error('secret')) : 'secret',
    );
    const reply = await writer.request(channel, 'good', { signatures: 'require' });
    expect(reply).toMatchObject({
      encrypted: true,
      verification: { status: 'verified', signed: { inReplyTo: reply.reply.to } },
    });
    expect(reply.text()).toBe('secret');
    await expect(writer.request(channel, 'bad')).rejects.toMatchObject({
      message: 'secret',
      cause: { encrypted: true },
    });
  });

  test('that is unsigned is refused by a caller that requires a signature', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    await provider.serve(channel, () => 'plain');
    await expect(requester.request(channel, '', { signatures: 'require' })).rejects.toMatchObject({
      code: 'bad_signature',
    });
  });

  test("meets tracking's condition, also when it is relayed to a caller", async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system);
    await owner.extensions.enable(channel, 'tracking');
    await provider.serve(channel, () => 'In favour');
    const ids = [
      (await requester.request(channel, 'Now')).reply.to,
      (await requester.ask(channel, 'Later')).id,
    ];
    for (const id of ids) {
      const condition = await requester.tracking.attach(id, { expect: 'reply', withinSeconds: 2 * 86_400 });
      await eventually(async () =>
        expect((await requester.tracking.condition(condition.id)).status).toBe('met'),
      );
    }
  });
});
