import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { removeExpired } from '../../broker/upkeep/retention.js';
import { Database } from '../../platform/database.js';
import type { Gateway } from '../../sdk/index.js';
import { password, unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

const system = useSystem();
let database: Database;
beforeAll(() => void (database = new Database(system.environment.QUAYSIDE_DATABASE_URL, 1)));
afterAll(() => database.close());

async function afterDays(days: number) {
  await eventually(async () => {
    expect(await system.query('SELECT FROM channel_heads WHERE confirmed_through < last_sequence')).toEqual(
      [],
    );
  });
  const earlier = (table: string, column: string) =>
    `UPDATE ${table} SET ${column} = ${column} - interval '${days} days';`;
  await system.query(
    earlier('journal', 'recorded_at') +
      earlier('idempotency_keys', 'created_at') +
      earlier('attachments', 'used_at') +
      earlier('non_deliveries', 'ended_at') +
      earlier('journal', 'keep_until') +
      ['idempotency_keys', 'attachments', 'non_deliveries']
        .map((table) => earlier(table, 'review_at'))
        .join(''),
  );
  await removeExpired(database);
}

async function cast() {
  const [owner, reader, writer] = await Promise.all(
    ['owner', 'reader', 'writer'].map((name) => system.member(name)),
  );
  const channel = unique('channel');
  await owner.channels.create({ name: channel });
  await owner.subscriptions.set(channel, reader.member);
  await owner.subscriptions.set(channel, writer.member, { right: 'write' });
  const send = (sender: Gateway, text: string) =>
    sender.send(channel, text, {
      idempotencyKey: text,
      attachments: [{ name: 'plan', data: `plan of ${text}` }],
    });
  const settleNext = async (verdict: 'acknowledge' | 'reject') => {
    for await (const message of reader.messages(channel)) {
      const attachment = String(await message.readAttachment(0));
      await message[verdict]('as the test says');
      return attachment;
    }
  };
  return { owner, reader, writer, channel, send, settleNext };
}

const attachmentsOf = async ({ member }: Gateway) =>
  (
    await system.query('SELECT FROM attachments JOIN members ON members.id = uploader_id WHERE name = $1', [
      member,
    ])
  ).length;

test('tracking, keys and attachments of a delivered message last 30 days, and are then removed', async () => {
  const { owner, send, settleNext } = await cast();
  const first = await send(owner, 'delivered');
  await settleNext('acknowledge');

  await afterDays(29);
  expect(await send(owner, 'delivered')).toEqual(first);
  expect(String(await owner.attachments.read(first.id, 0))).toBe('plan of delivered');

  await afterDays(2);
  await expect(owner.track(first.id)).rejects.toMatchObject({ code: 'not_found' });
  expect(await attachmentsOf(owner)).toBe(0);
  expect(await system.query('SELECT FROM idempotency_keys WHERE message_id = $1', [first.id])).toEqual([]);
  expect(await send(owner, 'delivered')).toMatchObject({ sequence: 2 });
});

test('what is undelivered, held or a dead letter is kept whole, however old', async () => {
  const { owner, reader, writer, channel, send, settleNext } = await cast();
  const dead = await send(owner, 'dead');
  await settleNext('reject');
  const undelivered = await send(owner, 'undelivered');
  const held = await send(writer, 'held');

  await afterDays(400);
  expect((await owner.track(dead.id)).recipients).toMatchObject([{ status: 'dead-lettered' }]);
  expect((await owner.track(undelivered.id)).recipients).toMatchObject([{ status: 'pending' }]);
  await owner.held.approve(channel, held.id);
  await reader.deadLetters.redrive(channel, reader.member, { all: true });
  await eventually(async () =>
    expect((await owner.subscriptions.status(channel, reader.member)).backlog.messages).toBe(3),
  );

  await afterDays(400);
  for (const text of ['undelivered', 'held', 'dead'])
    expect(await settleNext('acknowledge')).toBe(`plan of ${text}`);
});

test('an upload that no message refers to is removed after a day', async () => {
  const member = await system.member('uploader');
  const headers = { authorization: `Basic ${btoa(`${member.member}:${password}`)}` };
  await fetch(`${system.url}/v1/attachments`, { method: 'POST', headers, body: 'forgotten' });
  await afterDays(0.9);
  expect(await attachmentsOf(member)).toBe(1);
  await afterDays(0.2);
  expect(await attachmentsOf(member)).toBe(0);
});
