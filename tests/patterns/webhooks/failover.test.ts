import { expect, test } from '@jest/globals';
import { useScenes } from '../../faults/scene.js';
import { answer, useEndpoints } from '../../support/endpoint.js';
import { all } from '../../support/waiting.js';
import { attemptsOf } from './scene.js';

const start = useScenes();
const listen = useEndpoints();

test('an attempt whose gateway is killed stays on the list, and another gateway repeats it', async () => {
  const scene = await start();
  const { channel } = scene;
  const { owner, reader } = await scene.cast();
  const endpoint = await listen((call, index) => index > 0 && answer(call, 204));
  await reader.webhooks.set(channel, { url: endpoint.url, timeoutSeconds: 120 });
  await Promise.all(['one', 'two'].map((text) => owner.send(channel, text)));
  await endpoint.call(1);
  expect(await all(reader.webhooks.attempts(channel))).toMatchObject([{ outcome: 'pending' }]);

  const other = await scene.addGateway();
  await scene.gateways[0].kill();
  expect((await endpoint.call(2, 30_000)).headers['quayside-redelivered']).toBe('true');
  const attempts = await attemptsOf(await scene.connect('reader', other.url), channel, 3);
  expect(attempts.map(({ outcome }) => outcome)).toEqual(['interrupted', 'acknowledged', 'acknowledged']);
  expect(endpoint.texts).toEqual(['one', 'one', 'two']);
});
