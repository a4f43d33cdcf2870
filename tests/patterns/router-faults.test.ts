import { expect, test } from '@jest/globals';
import { collect, expectArrival, numerals, useScenes } from '../faults/scene.js';
import { all, eventually } from '../support/waiting.js';

const openScene = useScenes();

async function routedScene(gateways: number) {
  const scene = await openScene(gateways);
  const { owner, reader: service } = await scene.cast(scene.gateways.map(({ url }) => url));
  for (const name of ['routed', 'control']) await owner.channels.create({ name, moderation: 'none' });
  await owner.subscriptions.set('control', 'reader', { right: 'write' });
  await owner.extensions.enable('routed', 'router', { control: 'control', services: { reader: {} } });
  return { scene, owner, service };
}

test('rules, waiting messages and dead letters survive the death of the only gateway', async () => {
  const { scene, owner, service } = await routedScene(1);
  await service.router.announce('control', { rules: [{ type: 'claim', when: 'json > 0' }] });
  await owner.send('routed', 1, { type: 'claim' });
  const { id } = await owner.send('routed', 0, { type: 'claim' });
  await scene.gateways[0].kill();

  const { url } = await scene.addGateway();
  const [sender, receiver] = [await scene.connect('owner', url), await scene.connect('reader', url)];
  await sender.send('routed', 2, { type: 'claim' });
  await expectArrival(await collect(receiver, receiver.mailbox), ['1', '2']);
  expect(await all(sender.router.deadLetters('routed'))).toMatchObject([{ id }]);
}, 90_000);

test('an announcement through one gateway is in force on another, and a kill neither loses nor doubles', async () => {
  const { scene, owner, service } = await routedScene(2);
  const elsewhere = await scene.connect('reader', scene.gateways[1].url);
  const received = await collect(service, service.mailbox);
  for (const type of numerals(5)) {
    await elsewhere.router.announce('control', { rules: [{ type }] });
    await owner.send('routed', type, { type });
  }

  const sends = numerals(1500, 5).map((body) => owner.send('routed', body, { type: '4' }));
  await sends[50];
  await scene.gateways[0].kill();
  await Promise.all(sends);
  await expectArrival(received, numerals(1505), 60_000);
  await eventually(async () => expect(await all(owner.router.search('routed'))).toHaveLength(1505));
}, 120_000);
