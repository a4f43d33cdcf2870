import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { verifyExtension } from '../../extensions/index.js';
import policy from '../../extensions/policy/index.js';
import { Tally } from '../../extensions/policy/tally.js';
import { numerals } from '../faults/scene.js';
import { runs } from '../properties/seed.js';
import { all, eventually } from '../support/waiting.js';
import { arrived, refusal, rejection, useVerticalScene } from './vertical-scene.js';

const { system, cast } = useVerticalScene();

/** `raise: true` stands for the channel of alerts. */
async function ruling(rules: Record<string, unknown>[], moderation: 'none' | 'owner' = 'none') {
  const scene = await cast();
  const [{ name: channel }, alerts] = [await scene.open({ moderation }), await scene.open()];
  await scene.owner.extensions.enable(channel, 'policy', {
    rules: rules.map((rule) => ({ ...rule, raise: rule.raise && alerts.name })),
  });
  const send = (body: unknown, options = {}) => scene.writer.send(channel, body, options);
  const events = async (count: number) =>
    (await arrived(alerts.received, count)).map((event) => event.json());
  const windows = () =>
    system.query(
      `SELECT FROM extension_state JOIN enabled_extensions ON enabled_extensions.id = enabled_id
       JOIN channels ON channels.id = channel_id WHERE channels.name = $1`,
      [channel],
    );
  return { ...scene, channel, send, events, windows };
}

test('policy passes the verifier', async () => {
  expect(await verifyExtension(policy, { runs: 20 })).toEqual({ faults: [] });
});

describe('rules over single messages', () => {
  test('reject before they hold, and hold before they approve, whatever their order', async () => {
    const { owner, writer, channel, send, events } = await ruling(
      [
        { name: 'any', when: 'json.amount > 0', action: 'approve' },
        { name: 'large', when: 'json.amount > 1000', action: 'hold' },
        { name: 'huge', when: 'json.amount > 9000', action: 'reject', reason: 'Too much', raise: true },
      ],
      'owner',
    );
    expect(await send({ amount: 5 })).toMatchObject({ status: 'published' });
    await expect(send({ amount: 9001 })).rejects.toMatchObject(rejection('policy', 'Too much'));
    expect(await send({ amount: 1001 })).toMatchObject({ status: 'held' });
    expect(await all(owner.held.list(channel))).toMatchObject([
      { heldBy: 'policy', reason: 'The rule "large" applies' },
    ]);
    expect(await events(1)).toMatchObject([{ channel, rule: 'huge', message: { sender: writer.member } }]);
  });

  test.each([
    [{ action: 'reject' }, 'none', 'rejected'],
    [{ action: 'hold' }, 'none', 'held'],
    [{ action: 'approve' }, 'owner', 'held'],
    [{}, 'none', 'published'],
  ] as const)('let off no message that they cannot judge: %j', async (action, moderation, fate) => {
    const { send, events } = await ruling(
      [{ name: 'r', when: 'json.amount > 1', raise: true, ...action }],
      moderation,
    );
    expect(
      await send({}).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    ).toBe(fate);
    expect(await events(1)).toMatchObject([
      { reason: 'The rule "r" cannot be evaluated: no such key in json.amount' },
    ]);
  });

  test("send their events to the owner's mailbox once the right to raise them has lapsed", async () => {
    const { owner, writer, open, notices } = await cast();
    const partner = await system.member('partner');
    const [{ name: channel }, { name: raise }] = [await open(), await open({ by: partner })];
    await partner.subscriptions.set(raise, owner.member, { right: 'write' });
    await owner.extensions.enable(channel, 'policy', { rules: [{ name: 'all', raise }] });
    await partner.subscriptions.remove(raise, owner.member);
    const { id } = await writer.send(channel, '');
    expect(await notices('policy.raised', 1)).toMatchObject([{ rule: 'all', message: { id } }]);
  });
});

describe('rules that count', () => {
  test('agree with a list of all times, to a hundredth of the window if the count is high, in little room', () => {
    const gaps = fc.array(fc.oneof(fc.nat(3), fc.nat(8), fc.nat(20)), { minLength: 400, maxLength: 400 });
    const property = fc.property(fc.integer({ min: 2, max: 250 }), gaps, (messages, series) => {
      let stored = '{}';
      const state = { get: () => JSON.parse(stored), set: (_key, value) => (stored = JSON.stringify(value)) };
      const match = { rule: { name: 'r', messages, withinSeconds: 1 }, isSubject: true, isFollower: false };
      const times: number[] = [];
      for (const gap of series) {
        const now = (times.at(-1) ?? 0) + gap;
        const lackingIn = (ms: number) =>
          Math.max(0, messages - times.filter((time) => time + ms > now).length);
        const tally = new Tally(match, { now, state } as never);
        if (tally.lacking > lackingIn(1000) || tally.lacking < lackingIn(messages > 100 ? 1010 : 1000))
          return false;
        tally.count();
        times.push(now);
      }
      return JSON.parse(stored).entries.length <= 101;
    });
    fc.assert(property, runs(40));
  });

  test('messages keep a window for each key, and raise one event for a flood', async () => {
    const { send, events } = await ruling([
      { name: 'flood', messages: 3, withinSeconds: 3600, by: 'json', action: 'reject', raise: true },
    ]);
    const outcomes = await Promise.allSettled([1, 1, 2, 1, 1, 2, 2].map((key) => send(key)));
    expect(outcomes.map(({ status }) => status === 'fulfilled')).toEqual([
      true,
      true,
      true,
      false,
      false,
      true,
      false,
    ]);
    expect(await events(2)).toMatchObject([{ key: '1' }, { key: '2' }]);
  });

  test('let a sender that keeps trying through again, and then forget it', async () => {
    const { send, windows } = await ruling([
      { name: 'pace', messages: 2, withinSeconds: 0.5, action: 'reject' },
    ]);
    const outcomes = await Promise.allSettled(numerals(20).map((text) => send(text)));
    expect(outcomes.some(({ status }) => status === 'rejected')).toBe(true);
    await eventually(() => send('again'));
    await eventually(async () => expect(await windows()).toEqual([]));
  });

  test("rejections count other extensions' too, and can shut one sender out", async () => {
    const { owner, writer, channel, send, events } = await ruling([
      { name: 'junk', when: 'message.type == "junk"', action: 'reject' },
      { name: 'failures', rejections: 5, withinSeconds: 3600, action: 'reject', raise: true },
    ]);
    await owner.extensions.enable(channel, 'process', { pattern: 'step', steps: { step: { type: 'step' } } });
    for (const type of ['step', 'junk', 'step', 'step']) await expect(send('', { type })).rejects.toThrow();
    expect(await send('fine')).toMatchObject({ status: 'published' });
    await expect(send('', { type: 'step' })).rejects.toMatchObject({ details: { rejectedBy: 'process' } });
    await expect(send('fine')).rejects.toMatchObject(rejection('policy', '5 rejections within 3600 seconds'));
    expect(await owner.send(channel, 'fine')).toMatchObject({ status: 'published' });
    expect(await events(1)).toMatchObject([{ rule: 'failures', key: writer.member }]);
  });
});

describe('a rule that awaits a message', () => {
  const unanswered = (withinSeconds: number) => ({
    name: 'unanswered',
    when: 'message.type == "ask"',
    unlessFollowedBy: 'message.type == "answer"',
    withinSeconds,
    raise: true,
  });

  test('raises one event, about the first message that nothing followed', async () => {
    const { send, events, windows } = await ruling([unanswered(2)]);
    const [, { id }] = await Promise.all(
      ['ask a', 'ask b', 'ask b', 'answer a', 'answer c'].map((text) => {
        const [type, correlationId] = text.split(' ');
        return send('', { type, correlationId });
      }),
    );
    await eventually(async () => expect(await windows()).toEqual([]));
    expect(await events(1)).toMatchObject([{ rule: 'unanswered', key: 'b', message: { id } }]);
  });

  test('heeds only what is published, and stops waiting when the policy is disabled', async () => {
    const { owner, channel, send, windows } = await ruling([unanswered(3600)], 'owner');
    await send('', { type: 'ask', correlationId: 'a' });
    expect(await windows()).toEqual([]);
    await owner.held.approveMany(channel, { all: true });
    await eventually(async () => expect(await windows()).toHaveLength(1));
    await send('', { type: 'answer', correlationId: 'a' });
    expect(await windows()).toHaveLength(1);
    await owner.extensions.disable(channel, 'policy');
    await eventually(async () => expect(await windows()).toEqual([]));
  });
});

test('only rules that read bodies are refused beside encryption', () => {
  const reads = (when: string) => policy.readsBody!({ rules: [{ name: 'r', when, action: 'hold' }] });
  expect(['message.size > 5', 'json > 5', 'xml.has("/a")'].map(reads)).toEqual([false, true, true]);
});

test('bad rules are refused, naming the cause', async () => {
  const { owner, open } = await cast();
  const { name } = await open();
  const action = 'reject';
  for (const [rule, cause] of [
    [{}, 'rules.1.action is required'],
    [{ name: 'first', action }, 'rules.1.name is that of another rule'],
    [{ action, when: 'message.tpye == ""' }, 'rules.1.when is not a valid condition'],
    [{ action, by: 'message.sender' }, 'rules.1.by needs one of'],
    [{ action, messages: 5 }, 'withinSeconds is required'],
    [{ action, messages: 5, rejections: 5 }, 'cannot be in one rule'],
    [{ action, messages: 5, withinSeconds: 1, by: 'true' }, 'rules.1.by is not a valid key'],
    [{ action, unlessFollowedBy: 'true', withinSeconds: 1 }, 'use raise'],
    [{ raise: name }, 'must be another channel'],
  ] as const) {
    const rules = [
      { name: 'first', action },
      { name: 'second', ...rule },
    ];
    await expect(owner.extensions.enable(name, 'policy', { rules })).rejects.toMatchObject(refusal(cause));
  }
});
