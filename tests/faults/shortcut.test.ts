import { expect, jest, test } from '@jest/globals';
import { password } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { collect, expectArrival, numerals, useScenes } from './scene.js';

jest.setTimeout(90_000);
const startScene = useScenes();

test('what was handed straight to a reader that then hangs holds nobody up, and outlives the gateway', async () => {
  const scene = await startScene();
  const { admin, owner, reader } = await scene.cast();
  await admin.members.register({ name: 'prompt', password });
  await owner.subscriptions.set(scene.channel, 'prompt');
  const ofPrompt = await collect(await scene.connect('prompt'), scene.channel);
  const handled: string[] = [];
  await reader.receive(scene.channel, (message) => {
    handled.push(message.text());
    return message.text() === 'first' ? undefined : new Promise(() => undefined);
  });
  await owner.send(scene.channel, 'first');
  await eventually(() => expect(handled).toEqual(['first']));

  // More parcels than the owner queue lets be unacknowledged.
  for (const text of numerals(100)) expect((await owner.send(scene.channel, text)).status).toBe('published');
  await expectArrival(ofPrompt, ['first', ...numerals(100)]);
  await scene.gateways[0].kill();
  await reader.close({ timeoutMs: 0 });
  await scene.query('UPDATE journal SET parcel = NULL');
  await scene.gateways[0].start();

  const again = await collect(await scene.connect('reader'), scene.channel);
  await expectArrival(again, numerals(100));
  expect(again[0].redelivered).toBe(true);
});
