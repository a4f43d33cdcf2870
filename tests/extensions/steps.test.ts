import { createHash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { collect, expectArrival, noticesOfType, numerals } from '../faults/scene.js';
import { unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { useWorkbench } from './workbench.js';

const { system, channelWith } = useWorkbench();

describe('verdicts', () => {
  test('an admit step rejects before the owner is asked, and can approve or hold', async () => {
    const { owner, writer, channel } = await channelWith({ unruly: {} }, { moderation: 'owner' });
    await expect(writer.send(channel, '', { type: 'reject' })).rejects.toMatchObject({
      code: 'rejected',
      message: 'No',
      details: { rejectedBy: 'unruly', errors: [{ field: 'line 1', message: 'Not so' }] },
    });
    expect((await writer.send(channel, '', { type: 'approve' })).status).toBe('published');
    expect((await owner.send(channel, '', { type: 'hold' })).status).toBe('held');
    expect(await all(owner.held.list(channel))).toMatchObject([{ heldBy: 'unruly', reason: 'Look at this' }]);
  });

  test('a publish step runs only once the owner has approved, and a changed message says so', async () => {
    const { owner, writer, channel, received } = await channelWith(
      { stamp: { text: 'seen' } },
      { moderation: 'owner' },
    );
    const { id } = await writer.send(channel, 'plan');
    expect((await owner.held.get(channel, id)).text()).toBe('plan');
    await owner.held.approve(channel, id);
    await expectArrival(received, ['plan seen']);
    const sha256 = createHash('sha256').update('plan').digest('hex');
    expect(received[0]).toMatchObject({
      id,
      sender: writer.member,
      marks: { transformed: { by: ['stamp'], sha256 } },
    });
  });

  test("a step's approval publishes at once again when the sender's held message has gone", async () => {
    const { owner, writer, channel, received } = await channelWith({ unruly: {} }, { moderation: 'owner' });
    await owner.held.approve(channel, (await writer.send(channel, 'moderated')).id);
    await expectArrival(received, ['moderated']);
    expect((await writer.send(channel, '', { type: 'approve' })).status).toBe('published');
  });

  test('a sender cannot set marks', async () => {
    const { writer, channel, received } = await channelWith({});
    await writer.send(channel, 'a', { marks: { signing: 'forged' } } as never);
    await expectArrival(received, ['a']);
    expect(received[0].marks).toBeUndefined();
  });
});

describe('an extension that fails', () => {
  test.each([
    ['throw', 'cannot read it'],
    ['hang', 'did not answer within'],
    ['promise', 'cannot be async'],
    ['misspell', 'rejected is not a known field'],
    ['impersonate', 'cannot change the sender'],
    ['rewrite', 'leaves the body alone'],
    ['scribble', 'changed the body of the message in place'],
    ['rename', 'changed the id of the message in place'],
    ['stammer', 'lone surrogate'],
    ['gamble', 'two runs gave different results'],
    ['stray', 'do not name the channel elsewhere'],
    ['work badly', 'longer than its limit of 1000 ms'],
  ])('by "%s" has the message kept whole, and the owner told', async (type, cause) => {
    const { owner, writer, channel, texts } = await channelWith({ unruly: { stage: 'publish' } });
    const mail = await collect(owner, owner.mailbox);
    const { id, status } = await writer.send(channel, 'precious', { type });
    const reason = expect.stringContaining(cause);
    expect(status).toBe('held');
    expect(await all(owner.held.list(channel))).toMatchObject([{ id, heldBy: 'unruly', reason }]);
    expect((await all(system.admin.held.list(channel)))[0].reason).toBeUndefined();
    expect((await owner.held.get(channel, id)).text()).toBe('precious');
    await eventually(() =>
      expect(noticesOfType(mail, 'quayside.extension.failed')).toEqual([
        { channel, extension: 'unruly', reason, count: 1, ids: [id] },
      ]),
    );
    expect(texts()).toEqual([]);
  });

  test.each(['admit', 'publish'])(
    "at %s keeps the sender's order, and is tried again on approval",
    async (stage) => {
      const { owner, writer, channel, received } = await channelWith({ unruly: { stage } });
      const [, poison] = await Promise.all([
        writer.send(channel, 'before'),
        writer.send(channel, 'poison', { type: 'throw' }),
        ...numerals(50).map((text) => writer.send(channel, text)),
      ]);
      await owner.send(channel, 'by another');
      await expectArrival(received, ['before', 'by another']);

      await owner.held.approve(channel, poison.id);
      await eventually(async () =>
        expect(await all(owner.held.list(channel))).toMatchObject([{ id: poison.id }]),
      );
      await writer.send(channel, 'last');
      await owner.extensions.enable(channel, 'unruly', { stage: 'never' });
      await owner.held.approve(channel, poison.id);
      await expectArrival(received, ['before', 'by another', 'poison', ...numerals(50), 'last']);
    },
  );

  test('on a gateway that lacks it lets nothing pass unchecked', async () => {
    const { channel, writer, owner } = await channelWith({ ration: { most: 0 } });
    const lacking = await system.addGateway({ QUAYSIDE_EXTENSIONS: '' });
    const there = await system.connect(writer.member, lacking.url);
    expect((await there.send(channel, 'a')).status).toBe('held');
    expect(await all(owner.held.list(channel))).toMatchObject([
      { reason: 'It is not installed on this gateway' },
    ]);
    await there.close();
    await lacking.stop();
  });
});

describe('state', () => {
  test('that channels on two gateways share is applied exactly once for each message', async () => {
    const { owner, reader, channel, received } = await channelWith({});
    const second = unique('second');
    await owner.channels.create({ name: second });
    await owner.subscriptions.set(second, reader.member);
    await owner.extensions.enable(channel, 'ration', { most: 40, channels: [second] });
    const elsewhere = await system.connect(owner.member, (await system.addGateway()).url);
    const receivedThere = await collect(reader, second);
    const sendAll = async (sender, name) => {
      for (const text of numerals(30))
        await sender.send(name, text).catch(({ details }) => expect(details.rejectedBy).toBe('ration'));
    };
    await Promise.all([sendAll(owner, channel), sendAll(elsewhere, second)]);
    const numbers = () =>
      [...received, ...receivedThere].map(({ marks }) => marks.ration).sort((a, b) => a - b);
    await eventually(() => expect(numbers()).toEqual(numerals(40, 1).map(Number)));
  });

  test('is left alone by a resend, and by a message that a later step refuses', async () => {
    const { writer, channel, received } = await channelWith({
      ration: { most: 9 },
      unruly: { stage: 'publish' },
    });
    for (let count = 0; count < 2; count++) await writer.send(channel, 'first', { idempotencyKey: 'once' });
    await expect(writer.send(channel, 'refused', { type: 'reject' })).rejects.toThrow('No');
    await writer.send(channel, 'second');
    await expectArrival(received, ['first', 'second']);
    expect(received.map(({ marks }) => marks.ration)).toEqual([1, 2]);
  });

  test("wakes a member's extension once at its time, or when it is disabled, and is then gone", async () => {
    const [member, sender] = [await system.member('member'), await system.member('sender')];
    const mail = await collect(member, member.mailbox);
    const rung = () => noticesOfType(mail, 'quayside.alarm.rang');
    await member.extensions.enable(member.mailbox, 'alarm', { afterMs: 100 });
    const soon = await sender.send(member.mailbox, 'soon');
    await eventually(() => expect(rung()).toHaveLength(1));
    await member.extensions.enable(member.mailbox, 'alarm', { afterMs: 1e9 });
    const late = await sender.send(member.mailbox, 'late');
    await member.extensions.disable(member.mailbox, 'alarm');
    await eventually(() =>
      expect(rung()).toEqual([
        { id: soon.id, sender: sender.member, isDisabled: false },
        { id: late.id, sender: sender.member, isDisabled: true },
      ]),
    );
    expect(
      await system.query('SELECT FROM extension_state WHERE key = ANY ($1)', [[soon.id, late.id]]),
    ).toEqual([]);
  });
});
