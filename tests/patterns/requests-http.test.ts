import { expect, test } from '@jest/globals';
import { basic } from '../http/client.js';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { exchangeOn, gate, repliesTo } from './exchange.js';
import { overHttp, takeOverHttp } from './topic.js';

const system = useSystem();

test('a request and its reply, or error, need nothing but HTTP, on any two gateways', async () => {
  const { owner, requester, provider, channel, path } = await exchangeOn(system);
  const [asker, server] = [
    overHttp(system, requester),
    overHttp(system, provider, (await system.addGateway()).url),
  ];
  expect(await asker.call('POST', `${path}/request`)).toMatchObject({
    status: 503,
    json: { code: 'no_provider' },
  });
  await server.call('POST', `${path}/receive`);

  const exchange = async (query: string, body: string) => {
    const asking = asker.call('POST', `${path}/request`, { body: 'Site 17?' });
    const [request] = await takeOverHttp(server, channel, 1);
    expect(request).toMatchObject({ body: 'Site 17?', request: { synchronous: true } });
    const replyPath = `/v1/messages/${request.id}/reply`;
    expect((await overHttp(system, owner).call('POST', replyPath, { body })).status).toBe(403);
    expect(await server.call('POST', replyPath + query, { body })).toMatchObject({
      status: 202,
      json: { status: 'relayed' },
    });
    return asking;
  };
  expect(await exchange('', 'Compliant')).toMatchObject({
    status: 200,
    json: { sender: provider.member, body: 'Compliant' },
  });
  expect(await exchange('?error=true', 'No such site')).toMatchObject({
    status: 502,
    json: { code: 'provider_error', detail: 'No such site' },
  });

  const late = await asker.call('POST', `${path}/request?timeoutSeconds=0.3`, { body: 'Unheard' });
  expect(late).toMatchObject({ status: 504, json: { code: 'timeout' } });
  expect((await server.call('POST', `${path}/receive`)).json.messages).toEqual([]);
});

test('an HTTP receiver is a provider for as long as it has a message, whatever else it calls', async () => {
  const [busy, idle] = [await exchangeOn(system), await exchangeOn(system)];
  const server = overHttp(system, busy.provider);
  const receive = (max: number) => server.call('POST', `${busy.path}/receive`, { json: { max } });
  for (const text of ['one', 'two']) await busy.requester.send(busy.channel, text);
  const { messages } = (await receive(2)).json;
  expect(messages).toHaveLength(2);
  await server.call('POST', `${busy.path}/acknowledge`, { json: { receipts: [messages[0].receipt] } });
  await receive(1);
  await overHttp(system, idle.provider).call('POST', `${idle.path}/receive`);

  const codeOf = ({ requester, channel }: typeof busy) =>
    requester.request(channel, 'Anybody?', { timeoutMs: 500 }).catch((error) => error.code);
  await eventually(async () => expect(await codeOf(idle)).toBe('no_provider'), 15_000);
  expect(await codeOf(busy)).toBe('timeout');
});

test('the reply for a client that has hung up goes to the mailbox', async () => {
  const { requester, provider, channel, path } = await exchangeOn(system);
  const [leaving, left, replies] = [new AbortController(), gate(), await repliesTo(requester)];
  await provider.serve(channel, () => (leaving.abort(), left.opened.then(() => 'done')));
  const headers = { authorization: basic(requester.member, password) };
  await expect(
    fetch(`${system.url}${path}/request`, { method: 'POST', headers, signal: leaving.signal }),
  ).rejects.toThrow();
  left.open();
  await eventually(() => expect(replies.map((reply) => reply.text())).toEqual(['done']), 25_000);
});

test('a decoupled request starts a conversation', async () => {
  const { requester, provider, channel, path } = await exchangeOn(system);
  const [asker, server] = [overHttp(system, requester), overHttp(system, provider)];
  const mail = async (client) =>
    (await client.call('POST', '/v1/mailbox/receive', { json: { waitSeconds: 10 } })).json.messages;
  const { id } = (await asker.call('POST', `${path}/ask`, { body: 'Start' })).json;
  await takeOverHttp(server, channel, 1);
  await server.call('POST', `/v1/messages/${id}/reply?interim=true`, { body: 'Half' });
  expect((await server.call('POST', `/v1/messages/${id}/reply`, { body: 'Done' })).status).toBe(201);
  expect((await server.call('POST', `/v1/messages/${id}/reply`, { body: 'Undone' })).status).toBe(409);
  const replies = await mail(asker);
  expect(replies).toMatchObject([
    { body: 'Half', correlationId: id, reply: { isInterim: true } },
    { body: 'Done', correlationId: id, reply: { isInterim: false } },
  ]);
  await asker.call('POST', `/v1/messages/${replies[1].id}/reply`, { body: 'Thanks' });
  expect(await mail(server)).toMatchObject([{ body: 'Thanks', correlationId: id }]);
});

test('scatter-gather lists replies, errors and the silent', async () => {
  const { requester, providers, channel, path } = await exchangeOn(system, { readers: 3 });
  await providers[0].serve(channel, () => 'yes');
  await providers[1].serve(channel, () => Promise.reject(new Error('No idea')));
  expect(
    (await overHttp(system, requester).call('POST', `${path}/gather?timeoutSeconds=3`)).json,
  ).toMatchObject({
    replies: [{ sender: providers[0].member, body: 'yes' }],
    errors: [{ code: 'provider_error', detail: 'No idea', recipient: providers[1].member }],
    silent: [providers[2].member],
  });
});
