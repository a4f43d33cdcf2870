import { describe, expect, test } from '@jest/globals';
import { unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { namesOf, rejectOne, runOutOfTime, trackedScene } from './tracking-scene.js';
import { takeOne, watch } from './watching.js';

const system = useSystem();
const acknowledgement = { expect: 'acknowledgement', withinSeconds: 3600 } as const;
const reply = { expect: 'reply', withinSeconds: 3600 } as const;

describe('a condition on acknowledgements', () => {
  test('is met by the third of the four that it names, counting one from before it was attached', async () => {
    const { sender, readers, channel, notices } = await trackedScene(system, { readers: 5 });
    const { id } = await sender.send(channel, 'Please confirm');
    await takeOne(readers[0], channel);
    const from = namesOf(readers.slice(0, 4));
    const friday = new Date(Date.now() + 3 * 86_400_000);
    const wish = { expect: 'acknowledgement', from, atLeast: 3, deadline: friday, label: 'quorum' } as const;
    const condition = await sender.tracking.attach(id, wish);
    for (const index of [4, 1]) await takeOne(readers[index], channel);
    await eventually(async () =>
      expect(await sender.tracking.condition(condition.id)).toMatchObject({
        status: 'open',
        fulfilledBy: from.slice(0, 2),
      }),
    );
    await takeOne(readers[2], channel);
    await notices.untilNotices('tracking.met', [
      {
        id: condition.id,
        messageId: id,
        label: 'quorum',
        deadline: friday.toISOString(),
        missing: [from[3]],
      },
    ]);
    expect(await all(sender.tracking.conditions({ status: 'met', messageId: id }))).toHaveLength(1);
    expect(await all(sender.tracking.conditions({ status: 'open' }))).toEqual([]);
  });

  test('is overdue at its deadline and names who is missing; a dead letter is no acknowledgement', async () => {
    const { sender, readers, channel, notices } = await trackedScene(system, { readers: 2 });
    const { id } = await sender.send(channel, 'Please confirm');
    await takeOne(readers[0], channel);
    await rejectOne(readers[1], channel, 'Not for us');
    await sender.tracking.attach(id, { ...acknowledgement, withinSeconds: 1 });
    await notices.untilNotices('tracking.overdue', [
      { atLeast: 2, fulfilledBy: [readers[0].member], missing: [readers[1].member] },
    ]);
  });

  test('on a held message waits for the approval, and is overdue if that never comes', async () => {
    const { owner, sender, reader, channel, notices } = await trackedScene(system, { moderation: 'owner' });
    const [approved, forgotten] = [await sender.send(channel, 'one'), await sender.send(channel, 'two')];
    expect(await sender.tracking.attach(approved.id, acknowledgement)).toMatchObject({ atLeast: null });
    await sender.tracking.attach(forgotten.id, { ...acknowledgement, withinSeconds: 1 });
    await notices.untilNotices('tracking.overdue', [{ messageId: forgotten.id }]);
    await owner.held.approve(channel, approved.id);
    await takeOne(reader, channel);
    await notices.untilNotices('tracking.met', [{ messageId: approved.id, atLeast: 1 }]);
  });

  test('still ends after tracking has been disabled', async () => {
    const settings = { conditions: [acknowledgement] };
    const { owner, sender, reader, channel, notices } = await trackedScene(system, { settings });
    const { id } = await sender.send(channel, 'Please confirm');
    await owner.extensions.disable(channel, 'tracking');
    await takeOne(reader, channel);
    await notices.untilNotices('tracking.met', [{ messageId: id }]);
  });
});

describe('a condition on replies', () => {
  test("is met by a reply on a channel or in the sender's mailbox, also one from before it was attached", async () => {
    const { owner, sender, readers, channel, notices } = await trackedScene(system, { readers: 2 });
    await owner.subscriptions.set(channel, sender.member, { right: 'use' });
    const correlationId = unique('case');
    const { id } = await sender.send(channel, 'Your opinion?', { correlationId });
    await readers[0].send(sender.mailbox, 'In favour', { correlationId });
    await eventually(async () => expect(await all(sender.tracking.search(correlationId))).toHaveLength(2));
    await sender.tracking.attach(id, { ...reply, atLeast: 2 });
    await readers[1].send(channel, 'Against', { correlationId });
    await notices.untilNotices('tracking.met', [{ correlationId, fulfilledBy: namesOf(readers) }]);
  });

  test("ignores what is earlier, of another case, from a stranger, or not the sender's to read", async () => {
    const { owner, sender, reader, channel, notices } = await trackedScene(system);
    await owner.subscriptions.set(channel, owner.member);
    const correlationId = unique('case');
    await sender.send(channel, 'Hello');
    await reader.send(sender.mailbox, 'Too early', { correlationId });
    const { id } = await sender.send(channel, 'Your opinion?', { correlationId });
    await sender.tracking.attach(id, { ...reply, from: [reader.member] });
    await takeOne(reader, channel);
    await reader.send(sender.mailbox, 'Another case', { correlationId: 'other' });
    await owner.send(sender.mailbox, 'Not asked', { correlationId });
    await reader.send(channel, 'Where the sender only writes', { correlationId });
    await runOutOfTime(system, id);
    await notices.untilNotices('tracking.overdue', [{ fulfilledBy: [], missing: [reader.member] }]);
  });

  test("an owner's rules apply by type, and tell the sender or the owner", async () => {
    const conditions = [
      { ...reply, type: 'request' },
      { ...acknowledgement, type: 'notice', withinSeconds: 1, notify: 'owner' },
    ];
    const { owner, sender, reader, channel, notices } = await trackedScene(system, {
      settings: { conditions },
    });
    const types = ['request', 'chat', 'notice'];
    const [request, , notice] = await Promise.all(types.map((type) => sender.send(channel, type, { type })));
    await reader.send(sender.mailbox, 'Here you are', { correlationId: request.id });
    await notices.untilNotices('tracking.met', [{ messageId: request.id }]);
    await (await watch(owner)).untilNotices('tracking.overdue', [{ messageId: notice.id }]);
    expect(await all(sender.tracking.conditions())).toHaveLength(1);
  });
});

test('a condition that makes no sense is refused, naming the cause', async () => {
  const { owner, sender, reader, channel } = await trackedScene(system);
  const { id } = await sender.send(channel, 'Please confirm');
  const refusal = (call: Promise<unknown>) => call.then(String, ({ message }) => message);
  for (const [wish, cause] of [
    [{ expect: 'reply' }, 'deadline or withinSeconds'],
    [{ expect: 'reply', deadline: '2020-01-01T00:00:00Z' }, 'in the future'],
    [{ expect: 'reply', deadline: 'Friday' }, 'must be a time'],
    [{ ...reply, from: ['nobody'] }, 'from.0 is not a member'],
    [{ ...reply, from: [reader.member, reader.member.toUpperCase()] }, 'twice'],
    [{ ...acknowledgement, from: [owner.member] }, 'from.0 is not a recipient'],
    [{ ...acknowledgement, atLeast: 2 }, 'atLeast is more'],
  ])
    expect(await refusal(sender.tracking.attach(id, wish))).toContain(cause);
  expect(await refusal(owner.tracking.attach(id, reply))).toContain('Only its sender');
  const conditions = [{ ...reply, from: [reader.member], atLeast: 2 }];
  expect(await refusal(owner.extensions.enable(channel, 'tracking', { conditions }))).toContain(
    'conditions.0.atLeast',
  );

  const attached = [];
  while (attached.length < 10) attached.push(await sender.tracking.attach(id, reply));
  expect(await refusal(sender.tracking.attach(id, reply))).toContain('may have 10');
  expect(await refusal(reader.tracking.condition(attached[0].id))).toContain('no condition');

  await owner.extensions.disable(channel, 'tracking');
  const untracked = await sender.send(channel, 'Untracked');
  expect(await refusal(sender.tracking.attach(untracked.id, reply))).toContain('not enabled');
  await owner.extensions.enable(channel, 'tracking');
  expect(await refusal(sender.tracking.attach(untracked.id, reply))).toContain('before tracking was enabled');
});
