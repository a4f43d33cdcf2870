import { describe, expect, test } from '@jest/globals';
import composition from '../../extensions/composition/index.js';
import { verifyExtension } from '../../extensions/index.js';
import { expectArrival, numerals } from '../faults/scene.js';
import { all, eventually } from '../support/waiting.js';
import { arrived, refusal, rejection, useVerticalScene } from './vertical-scene.js';

const { system, cast } = useVerticalScene();

test('composition passes the verifier', async () => {
  expect(await verifyExtension(composition, { runs: 20 })).toEqual({ faults: [] });
});

describe('passing messages on', () => {
  test('a link keeps their order, sender and attachments, and needs no reader on the way', async () => {
    const { owner, writer, open } = await cast();
    const [from, to] = [await open({ isRead: false }), await open()];
    await owner.extensions.enable(from.name, 'composition', { to: [to.name.toUpperCase()] });
    const { id } = await writer.send(from.name, 'plan', {
      attachments: [{ name: 'a.txt', data: 'drawing' }],
    });
    await Promise.all(numerals(50).map((text) => writer.send(from.name, text)));
    await expectArrival(to.received, ['plan', ...numerals(50)]);
    expect(to.received[0]).toMatchObject({
      sender: writer.member,
      marks: { via: { channel: from.name, id } },
    });
    expect(String(await to.received[0].readAttachment(0))).toBe('drawing');
  });

  test('a split follows its filter and each condition, and copies nothing that it cannot judge', async () => {
    const { owner, writer, open } = await cast();
    const [from, archive, large] = [await open(), await open(), await open()];
    await owner.extensions.enable(from.name, 'composition', {
      filter: 'message.type != "note"',
      to: [archive.name, { channel: large.name, when: 'json > 100' }],
    });
    await writer.send(from.name, 'not JSON', { type: 'note' });
    await expect(writer.send(from.name, 'not JSON')).rejects.toMatchObject(rejection('composition', 'JSON'));
    for (const amount of [5, 500]) await writer.send(from.name, amount);
    await expectArrival(from.received, ['not JSON', '5', '500']);
    await expectArrival(archive.received, ['5', '500']);
    await expectArrival(large.received, ['500']);
  });

  test('a merge takes what meets its conditions, and holds what it cannot judge until they are mended', async () => {
    const { owner, writer, open, notices } = await cast();
    const [north, south, both] = [await open({ isRead: false }), await open(), await open()];
    const merge = (when: string) =>
      owner.extensions.enable(both.name, 'composition', {
        from: [north.name, { channel: south.name, when }],
      });
    await merge('json > 100');
    await writer.send(north.name, 1);
    await arrived(both.received, 1);
    for (const body of [2, 200, 'junk']) await writer.send(south.name, body);
    const [{ ids }] = await notices('extension.failed', 1);
    await merge('true');
    await owner.held.approve(both.name, ids[0]);
    await expectArrival(both.received, ['1', '200', 'junk']);
    expect(both.received.map(({ sender }) => sender)).toEqual(Array(3).fill(writer.member));
  });

  test('needs the right on the other end for as long as it lasts', async () => {
    const { owner, writer, open, notices } = await cast();
    const partner = await system.member('partner');
    const [mine, theirs] = [await open({ isRead: false }), await open({ by: partner })];
    for (const direction of ['to', 'from'])
      await expect(
        owner.extensions.enable(mine.name, 'composition', { [direction]: [theirs.name] }),
      ).rejects.toThrow(theirs.name);
    await partner.subscriptions.set(theirs.name, owner.member, { right: 'write' });
    await owner.extensions.enable(mine.name, 'composition', { to: [theirs.name] });
    await writer.send(mine.name, 'first');
    await arrived(theirs.received, 1);
    await partner.subscriptions.remove(theirs.name, owner.member);
    await expect(writer.send(mine.name, 'second')).rejects.toMatchObject({
      details: { rejectedBy: 'readers' },
    });
    await notices('extension.lapsed', 1);
  });
});

describe('a join', () => {
  async function joining(join: object = {}, isRead = true) {
    const scene = await cast();
    const { owner, writer, open } = scene;
    const [{ name: left }, { name: right }] = [await open({ isRead: false }), await open({ isRead: false })];
    const { name: home, received } = await open({ isRead });
    await owner.extensions.enable(home, 'composition', {
      from: [left, right],
      join: { timeoutSeconds: 3600, ...join },
    });
    const send = (to: string, body: unknown, options = {}) =>
      writer.send(to, body, { correlationId: 'c', ...options });
    const summary = async (count: number) =>
      (await arrived(received, count)).map(
        (message) => message.marks?.composition?.alone ?? message.json().outcome,
      );
    /** A part is in the join once a message that was sent after it has come out. */
    const keep = async (body: unknown) => {
      await send(left, body);
      await send(left, 'after', { correlationId: undefined });
      await arrived(received, 1);
    };
    return { ...scene, left, right, home, received, send, summary, keep };
  }

  test('makes one message of its parts, with their senders and bytes; any other comes alone', async () => {
    const { owner, writer, left, right, received, send, summary } = await joining({ type: 'opinions' });
    await send(left, 'yes');
    await send(left, 'again');
    await send(left, 'stray', { correlationId: undefined });
    await arrived(received, 2);
    await owner.send(right, Buffer.from([0, 255]), { correlationId: 'c' });
    await arrived(received, 3);
    await send(right, 'more');
    expect(await summary(4)).toEqual(['repeated', 'no-correlation-id', 'complete', 'late']);
    expect(received[2]).toMatchObject({ sender: 'quayside', type: 'opinions', correlationId: 'c' });
    expect(received[2].json()).toMatchObject({
      missing: [],
      parts: [
        { part: left, sender: writer.member, body: 'yes' },
        { part: right, sender: owner.member, bodyBase64: 'AP8=' },
      ],
    });
  });

  test('waits for named parts, and refers to those with attachments or of great size', async () => {
    const parts = { plan: { type: 'plan' }, scan: { type: 'scan' } };
    const { left, received, send, summary } = await joining({ parts });
    await send(left, 'chat');
    await send(left, 'plan', { type: 'plan', attachments: [{ name: 'a.txt', data: 'drawing' }] });
    await send(left, '\0'.repeat(100_000), { type: 'scan' });
    expect(await summary(4)).toEqual(['no-part', 'attachments', 'size', 'complete']);
    expect(received[3].json().parts).toMatchObject([
      { id: received[1].id, alone: 'attachments' },
      { id: received[2].id, alone: 'size' },
    ]);
    expect(String(await received[1].readAttachment(0))).toBe('drawing');
  });

  test('is published with what it has when its time is up, and is then forgotten', async () => {
    const { left, right, received, send } = await joining({ timeoutSeconds: 0.2, rememberSeconds: 0.1 });
    await send(left, 'yes', { correlationId: 'forgettable' });
    expect((await arrived(received, 1))[0].json()).toMatchObject({
      outcome: 'timeout',
      parts: [{ body: 'yes' }],
      missing: [right],
    });
    await eventually(async () =>
      expect(await system.query(`SELECT FROM extension_state WHERE key LIKE '%forgettable%'`)).toEqual([]),
    );
  });

  test('is published with what it has when the extension is disabled', async () => {
    const { owner, home, received, summary, keep } = await joining();
    await keep('yes');
    await owner.extensions.disable(home, 'composition');
    expect(await summary(2)).toEqual(['no-correlation-id', 'disabled']);
    expect(received[1].json().parts).toMatchObject([{ body: 'yes' }]);
  });

  test('loses no part that is under way when the extension is disabled', async () => {
    const { owner, left, home, received, send } = await joining();
    const ids = numerals(300);
    await Promise.all(ids.map((id) => send(left, id, { correlationId: id })));
    await owner.extensions.disable(home, 'composition');
    expect((await arrived(received, 300)).map(({ correlationId }) => correlationId).sort()).toEqual(
      ids.sort(),
    );
  });

  test('takes a part that was held until after the extension was disabled', async () => {
    const { owner, left, home, received, send, notices } = await joining();
    await owner.extensions.enable(home, 'composition', { filter: 'json > 0' });
    await send(left, 'junk');
    const [{ ids }] = await notices('extension.failed', 1);
    await owner.extensions.enable(home, 'composition', { filter: null });
    await owner.extensions.disable(home, 'composition');
    await owner.held.approve(home, ids[0]);
    expect((await arrived(received, 1))[0].text()).toContain('junk');
  });

  test('is held for the owner if nobody can read it', async () => {
    const { owner, left, right, home, send } = await joining({}, false);
    await Promise.all([send(left, 'yes'), send(right, 'no')]);
    await eventually(async () =>
      expect(await all(owner.held.list(home))).toMatchObject([{ type: 'quayside.composition.joined' }]),
    );
  });
});

test('bad settings and cycles are refused, naming the cause', async () => {
  const { owner, open } = await cast();
  const [{ name: home }, { name: next }, { name: other }] = [await open(), await open(), await open()];
  await owner.extensions.enable(next, 'composition', { to: [home] });
  await expect(owner.extensions.enable(home, 'composition', { to: [next] })).rejects.toThrow(/cycle/);
  for (const [settings, cause] of [
    [{}, 'to or from must name a channel'],
    [{ to: [home] }, 'cycle'],
    [{ to: ['nowhere'] }, 'to.0 names no channel'],
    [{ to: [other, other] }, 'a second time'],
    [{ to: [{ channel: other, wehn: 'true' }] }, 'to.0.wehn is not a known field'],
    [{ from: [{ channel: other, when: 'message.size' }] }, 'from.0.when is not a valid condition'],
    [{ to: [other], join: { timeoutSeconds: 1 } }, 'from must name'],
    [{ from: [other], join: { timeoutSeconds: 1, parts: { a: { channel: next } } } }, 'join.parts.a.channel'],
  ] as const) {
    await expect(owner.extensions.enable(home, 'composition', settings)).rejects.toMatchObject(
      refusal(cause),
    );
  }
});
