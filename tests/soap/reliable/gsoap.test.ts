import { expect, test } from '@jest/globals';
import { collect, numerals, useScenes } from '../../faults/scene.js';
import { useEndpoints } from '../../support/endpoint.js';
import { ifInstalled } from '../../support/installed.js';
import { password, unique } from '../../support/system.js';
import { all, eventually } from '../../support/waiting.js';
import { useGsoap } from './gsoap.js';
import { UnreliableProxy } from './proxy.js';

const start = useScenes();
const listen = useEndpoints();
const entry = (name: string, text: string) =>
  `<${name} xmlns="urn:example:registry"><text>${text}</text></${name}>`;
const textIn = (document: string) => /text>([^<]*)</.exec(document)![1];

ifInstalled('soapcpp2', ['-V'])("gSOAP's wsrm plugin", () => {
  const gsoap = useGsoap();

  test('has each message once and in order, at either end, over a bad network and through a kill', async () => {
    const scene = await start();
    const [first] = scene.gateways;
    const second = await scene.addGateway();
    const { owner, reader } = await scene.cast([first.url, second.url]);
    const proxies: UnreliableProxy[] = [];
    const waiting: ((isLost: boolean) => void)[] = [];

    /** Each flow stops where its message 8 has had its effect, unknown to its source, until the gateway is dead. */
    async function throughProxy(name: string, origins: string[], oneIn: number) {
      const proxy = new UnreliableProxy(name, origins, oneIn);
      proxies.push(proxy);
      proxy.intercept = (request) => {
        if (!request.includes('text>8<')) return false;
        proxy.intercept = () => false;
        return new Promise((resolve) => waiting.push(resolve));
      };
      return new URL((await listen(proxy.handle)).url).origin;
    }

    async function newChannel() {
      const { name } = await owner.channels.create({ name: unique('channel') });
      await owner.subscriptions.set(name, 'reader');
      return name;
    }

    async function tellGateway(version: string) {
      const channel = await newChannel();
      const messages = await collect(reader, channel);
      const origin = await throughProxy(`tell ${version}`, [first.url, second.url], 3);
      await gsoap.source('tell', `${origin}/v1/channels/${channel}/soap`, version, ['owner', password], 40);
      const last = await owner.send(channel, entry('Entry', 'end'));
      await eventually(() => expect(messages.at(-1)?.id).toBe(last.id), 30_000);
      // The reader loses its gateway too, and so may get a publication again.
      const published = new Map(messages.map((message) => [message.sequence, textIn(message.text())]));
      expect([...published.values()]).toEqual([...numerals(40, 1), 'end']);
    }

    async function askGateway() {
      const channel = await newChannel();
      const served = new Map<number, string>();
      await (
        await scene.connect('reader', second.url)
      ).serve(channel, (request) => {
        served.set(request.sequence, textIn(request.text()));
        return entry('LookUpResponse', `found ${textIn(request.text())}`);
      });
      const origin = await throughProxy('ask', [first.url, second.url], 3);
      const replies = await gsoap.source(
        'ask',
        `${origin}/v1/channels/${channel}/soap/request`,
        '1.2',
        ['owner', password],
        16,
      );
      expect(replies).toEqual(numerals(16, 1).map((number) => `found ${number} as reply ${number}`));
      expect([...served.values()]).toEqual(numerals(16, 1));
    }

    async function deliverToService(operation: string, version: '1.1' | '1.2', count: number, oneIn: number) {
      const [channel, service] = await Promise.all([newChannel(), gsoap.service()]);
      // A receive leaves the reader with the gateway that is to be killed.
      await fetch(`${first.url}/v1/channels/${channel}/receive`, {
        method: 'POST',
        headers: { authorization: `Basic ${btoa(`reader:${password}`)}` },
        body: '{}',
      });
      const url = await throughProxy(operation, [service.url], oneIn);
      const texts = numerals(count, 1);
      await reader.webhooks.set(channel, { url, format: 'soap', soap: { version, reliable: true } });
      await Promise.all(
        texts.map((text) =>
          owner.send(channel, entry(operation, text), { type: `urn:example:registry:${operation}` }),
        ),
      );
      await eventually(() => expect(service.received).toContain(texts.at(-1)), 50_000);
      const survivor = await scene.connect('reader', second.url);
      await eventually(async () =>
        expect((await survivor.subscriptions.status(channel, 'reader')).backlog.messages).toBe(0),
      );
      expect(service.received).toEqual(texts);
      expect(await all(survivor.deadLetters.list(channel, 'reader'))).toEqual([]);
    }

    const flows = [
      tellGateway('1.1'),
      tellGateway('1.2'),
      askGateway(),
      deliverToService('LookUp', '1.2', 24, 6),
      deliverToService('Note', '1.1', 10, 10),
    ];
    async function kill() {
      await eventually(() => expect(waiting).toHaveLength(flows.length), 40_000);
      await first.kill();
      for (const proxy of proxies) proxy.origins = proxy.origins.filter((origin) => origin !== first.url);
      for (const resume of waiting) resume(true);
    }
    await Promise.all([...flows, kill()]);
    expect(proxies.map(({ met }) => met.size)).toEqual([4, 4, 4, 4, 4]);
  }, 100_000);

  test('as a service, gives replies and faults, and is given a new sequence when it has lost its own', async () => {
    const [scene, service] = await Promise.all([start(), gsoap.service()]);
    const { channel } = scene;
    const { owner, reader } = await scene.cast();
    const soap = { reliable: true, action: 'urn:example:registry:LookUp' };
    const proxy = new UnreliableProxy('none', [service.url]);
    const { url } = await listen(proxy.handle);
    await reader.webhooks.set(channel, { url, format: 'soap', soap });
    const lookUp = async (text: string) =>
      textIn((await owner.request(channel, entry('LookUp', text))).text());
    expect(await lookUp('Ada')).toBe('Ada');
    await expect(lookUp('nobody')).rejects.toThrow('No such person');
    await owner.send(channel, entry('LookUp', 'nobody'));
    expect(await lookUp('Bo')).toBe('Bo');
    await service.restart();
    expect(await lookUp('Cy')).toBe('Cy');
    expect(service.received).toEqual(['Ada', 'nobody', 'nobody', 'Bo', 'Cy']);
    expect(await all(reader.deadLetters.list(channel, 'reader'))).toMatchObject([{ sequence: 3 }]);
    await eventually(async () =>
      expect((await reader.webhooks.get(channel)).lastAttempt?.error).toContain('in a new one'),
    );

    proxy.intercept = () => {
      proxy.intercept = () => false;
      return true;
    };
    await expect(lookUp('Di')).rejects.toThrow('has received the request, but its response was lost');
    expect(service.received.slice(5)).toEqual(['Di']);
  });
});
