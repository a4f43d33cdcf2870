import { expect, jest, test } from '@jest/globals';
import { startProxy, Wire } from '../../bench/chaos/proxy.js';
import { collect, useScenes } from '../faults/scene.js';
import { eventually } from '../support/waiting.js';

jest.setTimeout(120_000);
const startScene = useScenes();

test('a rolling restart of two gateways under load fails no send, by the SDK or by HTTP without retries', async () => {
  const scene = await startScene(2);
  const port = await startProxy(scene.gateways.map(({ url }) => new Wire(Number(new URL(url).port))));
  const balancer = `http://127.0.0.1:${port}`;
  const { owner, reader } = await scene.cast(balancer);
  const received = await collect(reader, scene.channel);

  const overSdk = (text: string) => owner.send(scene.channel, text);
  const overHttp = async (text: string) => {
    const { status, body } = await scene.post('owner', 'messages', text, balancer);
    if (status >= 300) throw new Error(body.detail);
  };
  const failures: unknown[] = [];
  let isOver = false;
  const senders = [overSdk, overSdk, overHttp, overHttp, overHttp, overHttp].map((send, index) => {
    const texts: string[] = [];
    const sending = (async () => {
      while (!isOver) {
        const text = `${index} ${texts.length}`;
        await send(text).catch((error) => failures.push(error.cause ?? error));
        texts.push(text);
      }
    })();
    return { prefix: `${index} `, texts, sending };
  });
  const untilAllHaveSentMore = async () => {
    const targets = senders.map(({ texts }) => texts.length + 20);
    await eventually(
      () => expect(senders.every(({ texts }, index) => texts.length > targets[index])).toBe(true),
      30_000,
    );
  };

  const sendAsItStarts = async (url: string) => {
    await eventually(() => fetch(`${url}/healthz`), 30_000);
    expect((await scene.post('owner', 'messages', 'early', url)).status).toBeLessThan(300);
  };

  try {
    for (const gateway of scene.gateways) {
      await untilAllHaveSentMore();
      await gateway.stop();
      await Promise.all([gateway.start(), sendAsItStarts(gateway.url)]);
    }
    await untilAllHaveSentMore();
  } finally {
    isOver = true;
    await Promise.all(senders.map(({ sending }) => sending));
  }
  expect(failures).toEqual([]);
  await eventually(() => {
    const seen = new Set<string>();
    const firsts = received.filter(({ id, redelivered }) => !(seen.has(id) && redelivered) && seen.add(id));
    const arrived = firsts.map((message) => message.text());
    for (const { prefix, texts } of senders)
      expect(arrived.filter((text) => text.startsWith(prefix))).toEqual(texts);
  }, 30_000);
});
