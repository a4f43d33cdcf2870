import { expect, jest, test } from '@jest/globals';
import { collect, noticesOfType, numerals, useScenes } from '../faults/scene.js';
import { all, eventually } from '../support/waiting.js';

jest.setTimeout(120_000);
const startScene = useScenes();

async function stage(gateways: number) {
  const scene = await startScene(gateways);
  const { owner, reader } = await scene.cast(scene.gateways.map(({ url }) => url));
  for (const name of ['left', 'right', 'joined', 'alerts']) {
    await owner.channels.create({ name });
    await owner.subscriptions.set(name, 'reader');
  }
  const steps = { ask: { type: 'ask' }, left: { channel: 'left' }, right: { channel: 'right' } };
  await owner.extensions.enable(scene.channel, 'process', { steps, pattern: 'ask, (left & right)' });
  await owner.extensions.enable('joined', 'composition', {
    from: ['left', 'right'],
    join: { timeoutSeconds: 3600 },
  });
  return { scene, owner, reader, steps };
}

test('two gateways that work on the same cases and joins count each message once, though one is killed', async () => {
  const { scene, owner, reader } = await stage(2);
  const urls = scene.gateways.map(({ url }) => url);
  const senders = { left: owner, right: await scene.connect('owner', urls.toReversed()) };
  const joined = await collect(reader, 'joined');
  const ids = numerals(200);
  const answer = (some: string[]) =>
    some.flatMap((correlationId) =>
      Object.entries(senders).map(([side, sender]) => sender.send(side, correlationId, { correlationId })),
    );
  await Promise.all(
    ids.map((correlationId) => owner.send(scene.channel, '', { type: 'ask', correlationId })),
  );
  await Promise.all(answer(ids.slice(0, 100)));
  const holders = await scene.query(
    'SELECT DISTINCT gateway_id FROM leases WHERE kind = $1 AND gateway_id IS NOT NULL',
    ['lane'],
  );
  expect(holders).toHaveLength(2);
  const sends = answer(ids.slice(100));
  await sends[0];
  await scene.gateways[0].kill();
  await Promise.all(sends);

  const distinct = () => [...new Map(joined.map((message) => [message.id, message])).values()];
  await eventually(async () => {
    expect(distinct().length).toBeGreaterThanOrEqual(ids.length);
    expect(await scene.query('SELECT FROM pending')).toEqual([]);
  }, 60_000);
  expect(
    distinct()
      .map((message) => `${message.correlationId} ${message.json().outcome}`)
      .sort(),
  ).toEqual(ids.map((id) => `${id} complete`).sort());
  expect(await all(owner.cases.list(scene.channel))).toEqual([]);
});

test('a case, a join, a window and their timers go on after a crash', async () => {
  const { scene, owner, steps } = await stage(1);
  await owner.extensions.enable(scene.channel, 'process', {
    steps: { ...steps, right: { channel: 'right', withinSeconds: 3 } },
  });
  await owner.extensions.enable(scene.channel, 'policy', {
    rules: [
      { name: 'second', messages: 2, withinSeconds: 3600, action: 'reject' },
      { name: 'silence', when: 'true', unlessFollowedBy: 'false', withinSeconds: 3, raise: 'alerts' },
    ],
  });
  const correlationId = 'case';
  await owner.send(scene.channel, '', { type: 'ask', correlationId });
  await owner.send('left', 'before', { correlationId });
  await eventually(async () => expect(await scene.query('SELECT FROM pending')).toEqual([]));
  await scene.gateways[0].kill();

  const { url } = await scene.addGateway();
  const [again, reader] = [await scene.connect('owner', url), await scene.connect('reader', url)];
  const [mailbox, alerts] = [await collect(again, again.mailbox), await collect(reader, 'alerts')];
  const joined = await collect(reader, 'joined');
  await eventually(() => {
    expect(noticesOfType(mailbox, 'quayside.process.overdue')).toMatchObject([
      { awaited: { step: 'right' } },
    ]);
    expect(noticesOfType(alerts, 'quayside.policy.raised')).toMatchObject([{ rule: 'silence' }]);
  }, 60_000);
  const verdict = async (channel: string) => {
    const sent = await again.send(channel, 'after', { correlationId }).catch((error) => error.details);
    return again.track(sent.id, { waitSeconds: 30 });
  };
  expect(await verdict(scene.channel)).toMatchObject({ rejectedBy: 'policy' });
  expect(await verdict('left')).toMatchObject({ rejectedBy: 'process' });
  expect(await verdict('right')).toMatchObject({ status: 'published' });
  await eventually(() =>
    expect(joined.map((message) => message.json())).toMatchObject([
      { parts: [{ body: 'before' }, { body: 'after' }] },
    ]),
  );
});
