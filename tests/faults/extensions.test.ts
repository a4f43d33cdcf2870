import { expect, jest, test } from '@jest/globals';
import { QUAYSIDE_EXTENSIONS } from '../extensions/workbench.js';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { collect, expectArrival, inScene, numerals } from './scene.js';

jest.setTimeout(120_000);

test.concurrent(
  'through a kill, a step counts once, and every reader gets the bytes that it made then',
  inScene(0, async (scene) => {
    scene.environment.QUAYSIDE_EXTENSIONS = QUAYSIDE_EXTENSIONS;
    await scene.addGateway();
    await scene.addGateway();
    const urls = scene.gateways.map(({ url }) => url);
    const { admin, owner, reader } = await scene.cast(urls);
    await admin.members.register({ name: 'second', password });
    await owner.subscriptions.set(scene.channel, 'second');
    await owner.extensions.enable(scene.channel, 'ration', { most: 1e9 });
    await owner.extensions.enable(scene.channel, 'stamp');
    const received = await collect(reader, scene.channel);
    const sends = numerals(6000).map((text) => owner.send(scene.channel, text));
    await eventually(() => expect(received.length).toBeGreaterThan(100));
    await scene.gateways[0].kill();
    await Promise.all(sends);

    const late = await collect(await scene.connect('second', urls), scene.channel);
    await eventually(() => expect(late).toHaveLength(6000), 30_000);
    expect(late.map((message) => message.text().split(' ')[0])).toEqual(numerals(6000));
    expect(late.map(({ marks }) => String(marks.ration))).toEqual(numerals(6000, 1));
    await expectArrival(
      received,
      late.map((message) => message.text()),
    );
  }),
);

test.concurrent(
  'a changed message whose fan-out was never confirmed is published again as it was changed',
  inScene(0, async (scene) => {
    scene.environment.QUAYSIDE_EXTENSIONS = QUAYSIDE_EXTENSIONS;
    await scene.addGateway();
    const { owner } = await scene.cast();
    await owner.extensions.enable(scene.channel, 'stamp');
    await owner.send(scene.channel, 'once');
    const [{ parcel }] = await scene.query('SELECT parcel FROM journal WHERE sequence = 1');
    await scene.gateways[0].kill();
    await scene.query('UPDATE channel_heads SET confirmed_through = 0');
    const { url } = await scene.addGateway();
    await scene.untilFannedOut(1);
    expect(await scene.log(1)).not.toContain('no longer has messages');
    await expectArrival(await collect(await scene.connect('reader', url), scene.channel), [
      /once [\w-]+$/.exec(String(parcel))[0],
    ]);
  }),
);

test.concurrent(
  'a scheduled message outlasts its gateway',
  inScene(0, async (scene) => {
    scene.environment.QUAYSIDE_EXTENSIONS = QUAYSIDE_EXTENSIONS;
    await scene.addGateway();
    const { owner } = await scene.cast();
    await owner.extensions.enable(scene.channel, 'scheduling');
    const now = Date.now();
    for (const seconds of [6, 5])
      await owner.send(scene.channel, `after ${seconds}`, {
        deliverAt: new Date(now + seconds * 1000),
      });
    await scene.gateways[0].kill();
    const { url } = await scene.addGateway();
    await expectArrival(await collect(await scene.connect('reader', url), scene.channel), [
      'after 5',
      'after 6',
    ]);
  }),
);
