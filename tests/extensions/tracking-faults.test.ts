import { expect, jest, test } from '@jest/globals';
import pg from 'pg';
import { trackingChores } from '../../extensions/tracking/chores.js';
import { numerals, useScenes } from '../faults/scene.js';
import { eventually } from '../support/waiting.js';
import { takeOne, watch } from './watching.js';

jest.setTimeout(90_000);
const startScene = useScenes();

/** Keeps every gateway's tracking from doing anything, until the returned function is called. */
async function holdUpTracking(scene) {
  const client = new pg.Client(scene.environment.QUAYSIDE_DATABASE_URL);
  await client.connect();
  await client.query(`SELECT pg_advisory_lock(hashtext('quayside tracking'))`);
  return () => client.end();
}

test('each condition ends in exactly one notice, though the gateway that tracks is killed', async () => {
  const scene = await startScene(1);
  await scene.addGateway();
  const { owner, reader } = await scene.cast(scene.gateways[1].url);
  const conditions = [
    { expect: 'acknowledgement', withinSeconds: 3600 },
    { expect: 'reply', withinSeconds: 1 },
  ];
  await owner.extensions.enable(scene.channel, 'tracking', { conditions, receipts: true });
  const notices = await watch(owner);
  await watch(reader, scene.channel);
  const send = (count: number) => Promise.all(numerals(count).map((text) => owner.send(scene.channel, text)));
  const sent = await send(700);
  await eventually(() => expect(notices.messages).not.toEqual([]));
  await scene.gateways[0].kill();
  sent.push(...(await send(300)));

  const ids = sent.map(({ id }) => id).sort();
  const named = (type: string) =>
    notices.bodiesOf(`quayside.tracking.${type}`).flatMap((body) => body.ids ?? body.messageId);
  await eventually(async () => {
    expect(await scene.query(`SELECT FROM tracking_conditions WHERE status <> 'open'`)).toHaveLength(2000);
    expect(await scene.query('SELECT FROM pending')).toEqual([]);
    for (const type of ['met', 'overdue', 'receipt']) expect(named(type).sort()).toEqual(ids);
  }, 60_000);
});

test('whoever was in time is not overdue, however late tracking looks; a late reply does not count', async () => {
  const scene = await startScene(1);
  const { owner, reader } = await scene.cast();
  await owner.extensions.enable(scene.channel, 'tracking');
  const notices = await watch(owner);
  const resume = await holdUpTracking(scene);
  const ids = [];
  for (const [correlationId, expected] of [
    ['seen', 'acknowledgement'],
    ['answered', 'reply'],
    ['late', 'reply'],
  ]) {
    ids.push((await owner.send(scene.channel, 'Please', { correlationId })).id);
    await owner.tracking.attach(ids.at(-1), { expect: expected, withinSeconds: 3600 });
  }
  await takeOne(reader, scene.channel);
  await reader.send(owner.mailbox, 'In time', { correlationId: 'answered' });
  await scene.query('UPDATE tracking_conditions SET deadline = now()');
  await reader.send(owner.mailbox, 'Too late', { correlationId: 'late' });
  await resume();
  await notices.untilNotices('tracking.met', [{ messageId: ids[0] }, { messageId: ids[1] }]);
  await notices.untilNotices('tracking.overdue', [{ messageId: ids[2] }]);
});

test('where tracking is not used, its chores ask the database once for each version of the registry', async () => {
  const scene = await startScene(1);
  const query = jest.fn((text: string) => scene.query(text));
  const usage = { isEnabled: false, version: 1 };
  const chores = trackingChores({ database: { query }, journal: { usageOf: () => usage } });
  for (const version of [1, 1, 1, 2, 2]) {
    usage.version = version;
    for (const chore of chores) await chore.run(new AbortController().signal);
  }
  expect(query).toHaveBeenCalledTimes(2 * chores.length);
});
