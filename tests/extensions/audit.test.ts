import { hash } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import audit from '../../extensions/audit/index.js';
import { eraseAged } from '../../extensions/audit/retention.js';
import { Trails } from '../../extensions/audit/trails.js';
import { verifyExtension } from '../../extensions/index.js';
import { numerals } from '../faults/scene.js';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { channelWith, linesOf, useDatabase, verifyLines } from './kept-channel.js';
import { useWorkbench } from './workbench.js';

const system = useSystem();
const database = useDatabase(system);
const audited = (settings = {}) => channelWith(system, 'audit', settings);
const trails = () => new Trails({ database: database(), secretKey: system.environment.QUAYSIDE_SECRET_KEY });

async function isStored(text: string) {
  const sql = 'SELECT FROM audit_contents WHERE position($1::bytea IN bodies) > 0';
  return (await system.query(sql, [Buffer.from(text)])).length > 0;
}

test('audit passes the verifier', async () => {
  expect(await verifyExtension(audit)).toEqual({ faults: [] });
});

describe('the trail of a channel', () => {
  test('has every verdict on a message, in order, with the digest of its body', async () => {
    const { owner, channel } = await audited();
    const writer = await system.member('writer');
    await owner.subscriptions.set(channel, writer.member, { right: 'write' });
    const good = await writer.send(channel, 'good', { type: 'plea' });
    const bad = await writer.send(channel, 'bad');
    await owner.held.approve(channel, good.id);
    await owner.held.reject(channel, bad.id, 'Not this one');

    await eventually(async () => {
      expect(await all(owner.audit.search(channel, { id: good.id }))).toMatchObject([
        {
          status: 'held',
          sender: writer.member,
          type: 'plea',
          received: { size: 4, sha256: hash('sha256', 'good') },
        },
        { status: 'approved' },
        { status: 'published', sequence: 1 },
      ]);
    });
    expect(await all(owner.audit.search(channel, { id: bad.id }))).toMatchObject([
      { status: 'held' },
      { status: 'rejected', by: 'moderation', reason: 'Not this one' },
    ]);
    expect(String(await owner.audit.body(channel, bad.id))).toBe('bad');
  });

  test('is searched by any field, a page at a time, also within messages that travelled together', async () => {
    const { owner, channel } = await audited();
    const sent = await Promise.all(
      numerals(600).map((text, index) =>
        owner.send(channel, text, { type: `type-${index % 2}`, correlationId: `case-${index % 3}` }),
      ),
    );
    const keyed = await owner.send(channel, 'keyed', { idempotencyKey: 'once' });
    const find = async (search: object) =>
      (await all(owner.audit.search(channel, search))).map(({ id }) => id);
    const ids = sent.map(({ id }) => id);

    expect(await find({ limit: 77 })).toEqual([...ids, keyed.id]);
    expect(await find({ type: 'type-0', correlationId: 'case-0', limit: 7 })).toEqual(
      ids.filter((_, n) => n % 6 === 0),
    );
    for (const id of [ids[0], ids[127], ids[128], ids[599], keyed.id])
      expect(await find({ id })).toEqual([id]);
    expect(await find({ sender: owner.member.toUpperCase(), status: 'published' })).toHaveLength(601);
    for (const search of [{ status: 'held' }, { sender: 'nobody' }, { type: "%'" }])
      expect(await find(search)).toEqual([]);
    expect(String(await owner.audit.body(channel, ids[431]))).toBe('431');

    const [{ at }] = await all(owner.audit.search(channel, { id: keyed.id }));
    expect(await find({ since: new Date(at) })).toEqual([keyed.id]);
    expect(await find({ until: at })).toEqual(ids);
    await expect(find({ since: '2030-02-30T00:00:00Z' })).rejects.toMatchObject({ code: 'invalid_request' });
  });

  test('stays one chain while several gateways append to it', async () => {
    const { owner, channel } = await audited();
    const stop = new AbortController();
    const rivals = [trails(), trails()].map(async (rival) => {
      while (!stop.signal.aborted) await rival.catchUpAll(stop.signal);
    });
    for (const text of numerals(40)) await owner.send(channel, text);
    stop.abort();
    await Promise.all(rivals);
    const entries = await all(owner.audit.search(channel));
    expect(entries.map(({ sequence }) => sequence)).toEqual(numerals(40, 1).map(Number));
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { kept: 40 },
    });
  });

  test.each([[['encryption']], [['signing', 'encryption']]])(
    'does not keep the plaintext that a channel with %j refuses',
    async (extensions) => {
      const { owner, channel } = await audited();
      for (const extension of extensions) await owner.extensions.enable(channel, extension);
      await expect(owner.send(channel, 'sent in the clear')).rejects.toMatchObject({
        details: { rejectedBy: extensions[0] },
      });
      expect(await all(owner.audit.search(channel))).toMatchObject([{ received: { state: 'not-kept' } }]);
      expect(await isStored('sent in the clear')).toBe(false);
    },
  );

  test('keeps only digests if the owner says so', async () => {
    const { owner, channel } = await audited({ keepBodies: false });
    const { id } = await owner.send(channel, 'for no archive');
    const received = { state: 'not-kept', sha256: hash('sha256', 'for no archive') };
    expect(await all(owner.audit.search(channel))).toMatchObject([{ received }]);
    await expect(owner.audit.body(channel, id)).rejects.toThrow('Only the digest');
    expect(await isStored('for no archive')).toBe(false);
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { 'not-kept': 1 },
    });
  });
});

describe('access', () => {
  test('is for the owner and, without bodies, for administrators', async () => {
    const { owner, reader, channel } = await audited();
    const { id } = await owner.send(channel, 'confidential');
    expect(await all(system.admin.audit.search(channel))).toMatchObject([{ id }]);
    const lines = await linesOf(system.admin.audit.export(channel));
    expect(lines.join()).not.toContain(btoa('confidential'));
    expect(await verifyLines(lines)).toMatchObject({ bodies: { kept: 0, withheld: 1 } });

    const attempts = [
      () => system.admin.audit.body(channel, id),
      () => all(reader.audit.search(channel)),
      () => reader.audit.export(channel),
      () => reader.audit.erase(channel, id, 'Why not'),
      () => reader.audit.placeHold(channel, 'Why not'),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject({ code: 'forbidden' });
    expect(await all(reader.audit.trails())).toEqual([]);
  });

  test('to earlier bodies does not pass to whoever takes the channel over', async () => {
    const { owner, channel } = await audited();
    const { admin } = system;
    const before = await owner.send(channel, 'before');
    await admin.channels.update(channel, { owner: 'admin' });
    const after = await admin.send(channel, 'after');

    await expect(admin.audit.body(channel, before.id)).rejects.toThrow('another member owned');
    expect(String(await admin.audit.body(channel, after.id))).toBe('after');
    expect(await verifyLines(await linesOf(admin.audit.export(channel)))).toMatchObject({
      bodies: { kept: 1, withheld: 1 },
    });
    await expect(all(owner.audit.search(channel))).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('outlasts the channel, and does not pass to a new one of its name', async () => {
    const { owner, reader, channel } = await audited();
    const { id } = await owner.send(channel, 'last words');
    await owner.channels.destroy(channel, { force: true });
    await reader.channels.create({ name: channel });
    expect(await all(reader.audit.search(channel))).toEqual([]);

    const [{ trail, destroyed }] = await eventually(async () => {
      const listed = await all(owner.audit.trails());
      expect(listed).toHaveLength(1);
      return listed;
    });
    expect(destroyed).toBe(true);
    expect(String(await owner.audit.body(trail, id))).toBe('last words');
    await expect(all(reader.audit.search(trail))).rejects.toMatchObject({ code: 'forbidden' });
  });
});

describe('with other extensions', () => {
  const { system, channelWith } = useWorkbench();

  test('a changed body is recorded beside the one that was received, and erased with it', async () => {
    const { owner, writer, channel } = await channelWith({ audit: {}, stamp: { text: 'stamped' } });
    const { id } = await writer.send(channel, 'a letter');
    expect(String(await owner.audit.body(channel, id))).toBe('a letter');
    expect(String(await owner.audit.body(channel, id, { form: 'changed' }))).toBe('a letter stamped');
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { kept: 2 },
    });
    await owner.audit.erase(channel, id, 'Asked for');
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { erased: 2 },
    });
  });

  test('a reason that may quote the body is hidden from administrators, and erased like the body', async () => {
    const { owner, writer, channel } = await channelWith({ audit: {}, ration: { most: 0 } });
    const { details } = await writer.send(channel, 'one too many').catch((error) => error);
    const reason = 'The case has had its share';
    const seenBy = async (member) => {
      const answers = [
        member.track(details.id),
        all(member.audit.search(channel)),
        linesOf(member.audit.export(channel)),
      ];
      return (await Promise.all(answers)).map((answer) => JSON.stringify(answer).includes(reason));
    };
    expect(await seenBy(owner)).toEqual([true, true, true]);
    expect(await seenBy(system.admin)).toEqual([false, false, false]);
    const forged = (await linesOf(owner.audit.export(channel))).map((line) =>
      line.replace(reason, 'No reason'),
    );
    await expect(verifyLines(forged)).rejects.toThrow('The reason in record 1 was edited');

    await owner.audit.erase(channel, details.id, 'Asked for');
    expect((await seenBy(owner)).slice(1)).toEqual([false, false]);
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { erased: 1 },
    });
  });
});

describe('erasure', () => {
  test('on request removes one body and its repeats, is on record, and leaves the rest checkable', async () => {
    const { owner, channel } = await audited();
    const send = (text: string) => owner.send(channel, text, { idempotencyKey: text });
    const [first, { id }] = await Promise.all(['first body', 'personal data', 'third body'].map(send));
    await send('personal data');
    expect(await isStored('personal data')).toBe(true);

    expect((await system.admin.audit.erase(channel, id, 'The citizen asked')).count).toBeGreaterThan(0);
    expect(await isStored('personal data')).toBe(false);
    await expect(owner.audit.body(channel, id)).rejects.toThrow('erased on request');
    expect(String(await owner.audit.body(channel, first.id))).toBe('first body');
    expect((await all(owner.audit.search(channel, { id }))).at(-1)).toMatchObject({
      status: 'erased',
      by: 'admin',
      reason: 'The citizen asked',
    });
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { kept: 2 },
    });
    expect(await owner.audit.erase(channel, id, 'Again')).toEqual({ count: 0 });
    await expect(owner.audit.erase(channel, 'no.1', 'A guess')).rejects.toMatchObject({ code: 'not_found' });
  });

  test('by age follows the present setting, also once audit is off, and a legal hold prevents both kinds', async () => {
    const { owner, channel } = await audited();
    const { id } = await owner.send(channel, 'evidence');
    await system.admin.audit.placeHold(channel, 'Case 17');
    await owner.extensions.enable(channel, 'audit', { keepSeconds: 1 });
    await owner.extensions.disable(channel, 'audit');

    const control = await audited({ keepSeconds: 1 });
    await control.owner.send(control.channel, 'under no hold');
    await eventually(async () => {
      await eraseAged(trails());
      expect(await isStored('under no hold')).toBe(false);
    });
    expect(await isStored('evidence')).toBe(true);
    await expect(owner.audit.erase(channel, id, 'Please')).rejects.toMatchObject({ code: 'conflict' });
    await expect(owner.audit.liftHold(channel)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(owner.audit.placeHold(channel, 'Mine now')).rejects.toMatchObject({ code: 'forbidden' });

    await system.admin.audit.liftHold(channel);
    await eraseAged(trails());
    expect(await isStored('evidence')).toBe(false);
    expect(await all(owner.audit.search(channel))).toMatchObject([
      { status: 'published', received: { state: 'aged' } },
      { status: 'legal-hold-placed', reason: 'Case 17' },
      { status: 'legal-hold-lifted' },
      { status: 'aged' },
    ]);
    expect(await verifyLines(await linesOf(owner.audit.export(channel)))).toMatchObject({
      bodies: { aged: 1 },
    });
  });

  test('during an export leaves that export valid', async () => {
    const { owner, channel } = await audited();
    for (let count = 0; count < 6; count++) await owner.send(channel, Buffer.alloc(4 * 2 ** 20, count));
    const { id } = await owner.send(channel, 'the last');
    const download = await owner.audit.export(channel);
    await owner.audit.erase(channel, id, 'Meanwhile');
    expect(await verifyLines(await linesOf(Promise.resolve(download)))).toMatchObject({
      bodies: { kept: 6, erased: 1 },
    });
  });
});

describe('a change in the database', () => {
  test.each([
    [
      `UPDATE audit_records SET record = replace(record, 'published', 'rejected') WHERE $ AND position = 2`,
      'Record 2 was edited',
    ],
    ['DELETE FROM audit_records WHERE $ AND position = 2', 'Record 2 was removed'],
    ['DELETE FROM audit_records WHERE $ AND position = 3', 'Record 3 was removed'],
    ['UPDATE audit_records SET checkpoint = NULL WHERE $', 'checkpoint after record 3 was removed'],
    [
      `UPDATE audit_contents SET bodies = 'x' WHERE event_id IN (SELECT event_id FROM audit_records WHERE $)`,
      'in record 1 was edited',
    ],
    [
      'UPDATE audit_contents SET bodies = NULL WHERE event_id IN (SELECT event_id FROM audit_records WHERE $)',
      'no erasure is on record',
    ],
  ])('shows in a later export: %s', async (change, finding) => {
    const { owner, channel } = await audited();
    for (const text of numerals(3)) await owner.send(channel, text);
    await all(owner.audit.search(channel));
    await system.query(change.replace('$', 'trail_id = (SELECT id FROM channels WHERE name = $1)'), [
      channel,
    ]);
    await expect(verifyLines(await linesOf(owner.audit.export(channel)))).rejects.toThrow(finding);
  });
});
