import { expect, test } from '@jest/globals';
import { numerals, useScenes } from '../faults/scene.js';
import { eventually } from '../support/waiting.js';
import { gate, mailUpToNow, repliesTo } from './exchange.js';

const startScene = useScenes();

test('requests whose gateway is killed while they are handled are answered, and executed once though an instance stands by', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  await reader
    .serve(scene.channel, () => 'warm')
    .then(async (receiver) => {
      await owner.request(scene.channel, 'Puts every lease on the first gateway');
      await receiver.close();
    });
  const { url } = await scene.addGateway();
  const [executed, killed] = [[], gate()];
  const handler = (request) => (executed.push(request.text()), killed.opened.then(() => request.text()));
  const [requester, provider] = await Promise.all(
    ['owner', 'reader'].map((name) => scene.connect(name, [scene.url, url])),
  );
  await provider.serve(scene.channel, handler);
  const asking = Promise.all(
    numerals(20).map((text) => requester.request(scene.channel, text, { timeoutMs: 60_000 })),
  );
  await eventually(() => expect(executed).toHaveLength(20));
  await (await scene.connect('reader', url)).serve(scene.channel, handler);

  await scene.gateways[0].kill();
  killed.open();
  expect((await asking).map((reply) => reply.text())).toEqual(numerals(20));
  await requester.request(scene.channel, '20');
  expect(executed).toEqual(numerals(21));
});

test('a confirmed reply that no caller has collected outlives its gateway', async () => {
  const scene = await startScene();
  const { owner, reader } = await scene.cast();
  const taken = [];
  await reader.receive(scene.channel, (request) => taken.push(request));
  const asking = owner.request(scene.channel, 'Work', { timeoutMs: 60_000 }).catch((error) => error);
  await eventually(() => expect(taken).toHaveLength(1));
  await owner.close({ timeoutMs: 0 });
  expect((await asking).code).toBe('closed');
  expect((await reader.reply(taken[0], 'Done')).status).toBe('relayed');
  await scene.gateways[0].kill();

  const replies = await repliesTo(await scene.connect('owner', (await scene.addGateway()).url));
  await eventually(() => expect(replies.map((reply) => reply.text())).toEqual(['Done']), 40_000);
});

test('a provider that stops between its reply and its acknowledgement does not reply twice', async () => {
  const scene = await startScene();
  const { admin, owner, reader } = await scene.cast();
  const { id } = await owner.ask(scene.channel, 'Work');
  for await (const request of reader.messages(scene.channel)) {
    await reader.reply(request, 'First');
    break;
  }
  await reader.serve(scene.channel, () => 'Second');
  await eventually(async () =>
    expect((await owner.track(id)).recipients).toMatchObject([{ status: 'acknowledged' }]),
  );
  expect((await mailUpToNow(owner, admin)).map((reply) => reply.text())).toEqual(['First']);
});
