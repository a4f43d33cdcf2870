import { describe, expect, test } from '@jest/globals';
import { numerals } from '../faults/scene.js';
import { useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { errorOf, exchangeOn, gate, mailUpToNow, repliesTo } from './exchange.js';

const system = useSystem();

describe('a synchronous request', () => {
  test('gets its reply, with attachments both ways, and leaves nothing in the mailbox', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    await provider.serve(channel, async (request) => {
      const attachments = [{ name: 'report.txt', data: `About ${await request.readAttachment(0)}` }];
      await provider.reply(request, { compliant: request.json().site === 17 }, { attachments });
    });
    const attachments = [{ name: 'plan.txt', data: 'the plan' }];
    const reply = await requester.request(channel, { site: 17 }, { attachments, correlationId: 'case-17' });
    expect(reply).toMatchObject({ sender: provider.member, correlationId: 'case-17' });
    expect(reply.json()).toEqual({ compliant: true });
    expect(String(await reply.readAttachment(0))).toBe('About the plan');
    await expect(system.admin.attachments.read(reply.id, 0)).rejects.toMatchObject({ code: 'forbidden' });
    await eventually(async () =>
      expect(
        await system.query(`SELECT FROM journal WHERE status = 'relayed' AND parcel IS NOT NULL`),
      ).toEqual([]),
    );
    expect(await mailUpToNow(requester, provider)).toEqual([]);
  });

  test('reaches the instance that made it, through any gateway and past a backlog in the mailbox', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const { url } = await system.addGateway();
    await Promise.all(numerals(100).map((text) => provider.send(requester.mailbox, text)));
    await (await system.connect(provider.member, url)).serve(channel, (request) => `re ${request.text()}`);
    const instances = [
      requester,
      await system.connect(requester.member, url),
      await system.connect(requester.member),
    ];
    const asking = numerals(300).map((text, index) => instances[index % 3].request(channel, text));
    expect((await Promise.all(asking)).map((reply) => reply.text())).toEqual(
      numerals(300).map((text) => `re ${text}`),
    );
    expect((await mailUpToNow(requester, provider)).map((message) => message.text())).toEqual(numerals(100));
  });

  test('can go to a member, whose notices are not taken for requests', async () => {
    const { requester, provider } = await exchangeOn(system);
    const { id } = await provider.send(requester.mailbox, 'soon withdrawn');
    await provider.withdraw(id);
    const handled = [];
    await provider.serve({ member: provider.member }, (request) => void handled.push(request.text()));
    expect((await requester.request({ member: provider.member }, 'ping')).json()).toBeNull();
    await eventually(async () =>
      expect(await all(provider.deadLetters.list(`@${provider.member}`, provider.member))).toMatchObject([
        { sender: 'quayside' },
      ]),
    );
    expect(handled).toEqual(['ping']);
  });

  test('gets what the provider threw, which holds up no other request', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const handled = [];
    const handler = (request) => {
      handled.push(request.text());
      if (request.text() === 'bad') throw Object.assign(new Error('No such site'), { code: 'unknown_site' });
      return request.text() === 'odd' ? new Map() : 'fine';
    };
    await provider.serve(channel, handler, { concurrency: 1 });
    const [bad, odd, good] = ['bad', 'odd', 'good'].map((text) =>
      requester.request(channel, text).catch((error) => error),
    );
    expect(await bad).toMatchObject({
      code: 'provider_error',
      message: 'No such site',
      details: { recipient: provider.member },
    });
    expect((await bad).cause.json().code).toBe('unknown_site');
    expect(await odd).toMatchObject({
      code: 'provider_error',
      message: expect.stringContaining('JSON value'),
    });
    expect((await good).text()).toBe('fine');
    expect(handled).toEqual(['bad', 'odd', 'good']);
  });

  test('is refused while nobody is receiving, and is not kept for later', async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system);
    const noProvider = { code: 'no_provider' };
    await expect(requester.request(channel, 'early')).rejects.toMatchObject(noProvider);
    await expect(requester.request(provider.mailbox, 'early')).rejects.toMatchObject(noProvider);
    const handled = [];
    const receiver = await provider.serve(channel, (request) => handled.push(request.text()));
    await requester.request(channel, 'in time');
    await receiver.close();
    await expect(requester.request(channel, 'late')).rejects.toMatchObject(noProvider);
    await owner.subscriptions.remove(channel, provider.member);
    await expect(requester.request(channel, 'no readers')).rejects.toMatchObject(noProvider);
    await expect(provider.request(channel, 'no right')).rejects.toMatchObject({ code: 'forbidden' });
    expect(handled).toEqual(['in time']);
  });

  test('that times out in the buffer of a busy provider is not executed, and a late reply goes to the mailbox', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const [handled, busy, replies] = [[], gate(), await repliesTo(requester)];
    const handler = async (request) => {
      handled.push(request.text());
      await busy.opened;
      return `re ${request.text()}`;
    };
    await provider.serve(channel, handler, { concurrency: 1 });
    const asking = ['slow', 'behind'].map((text) =>
      errorOf(requester.request(channel, text, { timeoutMs: 2500 })),
    );
    const [slow, behind] = await Promise.all(asking);
    expect([slow.code, behind.code]).toEqual(['timeout', 'timeout']);
    busy.open();
    await requester.request(channel, 'next');
    expect(handled).toEqual(['slow', 'next']);
    await eventually(() =>
      expect(replies).toMatchObject([{ reply: { to: slow.details.id, isError: false } }]),
    );
  });

  test('whose caller has given up has its reply in the mailbox', async () => {
    const { requester, provider, channel } = await exchangeOn(system);
    const [leaving, replies] = [new AbortController(), await repliesTo(requester)];
    await provider.serve(channel, () => (leaving.abort(new Error('Enough')), 'done'));
    await expect(requester.request(channel, 'work', { signal: leaving.signal })).rejects.toThrow('Enough');
    await eventually(() => expect(replies.map((reply) => reply.text())).toEqual(['done']), 25_000);
    expect((await provider.track(replies[0].id)).status).toBe('published');
  });

  test('that is held fails with the reason of a rejection, and is not executed once it has timed out', async () => {
    const { owner, requester, provider, channel } = await exchangeOn(system, { moderation: 'owner' });
    const handled = [];
    await provider.serve(channel, (request) => handled.push(request.text()));
    const decide = async (text, decision) => {
      const asking = requester.request(channel, text).catch((error) => error);
      await eventually(async () => expect((await decision()).count).toBe(1));
      return asking;
    };
    expect(
      await decide('refused', () => owner.held.rejectMany(channel, { all: true, reason: 'Not ours' })),
    ).toMatchObject({
      code: 'rejected',
      message: 'Not ours',
    });
    await expect(requester.request(channel, 'stale', { timeoutMs: 500 })).rejects.toMatchObject({
      code: 'timeout',
    });
    await owner.held.approveMany(channel, { all: true });
    await decide('approved', () => owner.held.approveMany(channel, { all: true }));
    expect(handled).toEqual(['approved']);
  });

  test('fails with the cause when it is dead-lettered or discarded, but not while another provider may answer', async () => {
    const { owner, requester, providers, channel } = await exchangeOn(system, { readers: 3 });
    await providers[0].serve(channel, (request) => request.reject('Out of area'));
    await expect(requester.request(channel, 'alone')).rejects.toMatchObject({
      code: 'dead_lettered',
      message: 'Out of area',
      details: { recipient: providers[0].member },
    });
    const stuck = gate();
    await providers[1].serve(channel, async (request) => {
      await eventually(async () =>
        expect((await requester.track(request.id)).recipients[0].status).toBe('dead-lettered'),
      );
      if (request.text() !== 'discarded') return 'mine';
      await owner.subscriptions.remove(channel, providers[1].member, { force: true });
      return stuck.opened;
    });
    expect((await requester.request(channel, 'shared')).text()).toBe('mine');
    expect(['dead_lettered', 'undelivered']).toContain(
      (await errorOf(requester.request(channel, 'discarded'))).code,
    );
    stuck.open();
  });

  test('refuses a timeout beyond the limit, and an idempotency key', async () => {
    const { requester, channel } = await exchangeOn(system);
    for (const timeoutMs of [0, NaN, 600_001])
      await expect(requester.request(channel, '', { timeoutMs })).rejects.toThrow('timeoutMs must be');
    await expect(requester.request(channel, '', { idempotencyKey: 'k' })).rejects.toThrow('use ask');
  });
});

describe('scatter-gather', () => {
  test('ends once all readers have answered, with errors apart', async () => {
    const { requester, providers, channel } = await exchangeOn(system, { readers: 3 });
    await providers[0].serve(channel, () => 'yes');
    await providers[1].serve(channel, () => Promise.reject(new Error('No idea')));
    await providers[2].serve(channel, (request) => request.reject('Not ours'));
    const { replies, errors, silent } = await requester.gather(channel, 'Known?', { timeoutMs: 600_000 });
    expect(replies.map((reply) => [reply.sender, reply.text()])).toEqual([[providers[0].member, 'yes']]);
    expect(errors.map(({ code, details }) => [code, details.recipient])).toEqual([
      ['dead_lettered', providers[2].member],
      ['provider_error', providers[1].member],
    ]);
    expect(silent).toEqual([]);
  });

  test('names who has not answered by the deadline, but not a reader that filters the request out', async () => {
    const { owner, requester, providers, channel } = await exchangeOn(system, { readers: 3 });
    await owner.subscriptions.set(channel, providers[2].member, { imposedFilter: { types: ['other'] } });
    for (const index of [0, 2]) await providers[index].serve(channel, () => 'yes');
    const gathered = await requester.gather(channel, 'Known?', { timeoutMs: 3000 });
    expect(gathered).toMatchObject({
      replies: [{ sender: providers[0].member }],
      errors: [],
      silent: [providers[1].member],
    });

    await owner.subscriptions.set(channel, providers[0].member, { imposedFilter: { types: ['other'] } });
    await expect(requester.request(channel, 'Known?')).rejects.toMatchObject({ code: 'no_provider' });
  });
});
