import { describe, expect, test } from '@jest/globals';
import { forgetOldRoutings } from '../../extensions/router/records.js';
import { collect, expectArrival, noticesOfType, numerals } from '../faults/scene.js';
import { rejection, refusal } from '../extensions/vertical-scene.js';
import { password, unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { useRouterScene } from './router-scene.js';

const { system, routerWith } = useRouterScene();

describe('a router', () => {
  test('sends a message once to each service whose rules match its type, header or body', async () => {
    const { owner, consumer, services, channel, control, start, send } = await routerWith([{}, {}, {}]);
    const small = await start(services[0], { name: 'small', type: 'claim.filed', when: 'json.amount < 100' });
    const every = await start(services[1], { type: 'claim.*' }, { when: '"urgent" in message.headers' });
    await services[2].router.announce(control, {
      namespaces: { c: 'urn:claims' },
      rules: [{ type: 'claim.filed', when: 'xml.number("/c:claim/c:amount") > 100' }],
    });
    const inXml = await collect(services[2], services[2].mailbox);

    const xml = '<claim xmlns="urn:claims"><amount>500</amount></claim>';
    const { id } = await send(
      'claim.filed',
      { amount: 5 },
      { headers: { urgent: '' }, correlationId: 'c-1' },
    );
    await send('claim.filed', { amount: 500 });
    await send('claim.filed', xml);
    await send('claim.appeal.filed');
    await send(undefined, 'untyped', { headers: { urgent: '' } });
    await send('claim.filed', { amount: 6 });

    await expectArrival(small, ['{"amount":5}', '{"amount":6}']);
    await expectArrival(every, [
      '{"amount":5}',
      '{"amount":500}',
      xml,
      'claim.appeal.filed',
      'untyped',
      '{"amount":6}',
    ]);
    await expectArrival(inXml, [xml]);
    expect(small[0]).toMatchObject({
      sender: consumer.member,
      type: 'claim.filed',
      marks: { via: { id, channel } },
    });
    expect(await all(owner.router.search(channel, { correlationId: 'c-1' }))).toMatchObject([
      { id, sender: consumer.member, status: 'routed', service: services[0].member, rule: 'small' },
      { id, status: 'routed', service: services[1].member, rule: 'rule 1' },
    ]);
    expect(await all(owner.router.search(channel, { service: services[0].member }))).toHaveLength(2);
  });

  test("replaces a service's rules with its next announcement, and leaves the others'", async () => {
    const { owner, services, channel, control, start, send } = await routerWith([{}, {}]);
    const changing = await start(services[0], { type: 'a' }, { type: 'b' });
    const steady = await start(services[1], { type: 'a' });
    await services[0].router.announce(control, { rules: [{ type: 'b' }, { type: 'c' }] });
    for (const type of ['a', 'b', 'c']) await send(type);
    await expectArrival(changing, ['b', 'c']);
    await expectArrival(steady, ['a']);

    await services[0].router.announce(control, { rules: [] });
    expect(await all(owner.router.services(channel))).toMatchObject([{ service: services[1].member }]);
    expect((await owner.router.explain(channel, { type: 'b' })).to).toEqual([]);
  });

  test('keeps the order of a burst among 1,000 rules, for a service that comes up later', async () => {
    const { services, control, send } = await routerWith([{ maxRules: 1000 }]);
    await services[0].router.announce(control, { rules: numerals(1000).map((type) => ({ type })) });
    await Promise.all(numerals(1000).map((type) => send(type)));
    await expectArrival(await collect(services[0], services[0].mailbox), numerals(1000));
  });

  test('records a message that goes to more services than a small mark could name', async () => {
    const { owner, services, channel, control, send } = await routerWith(numerals(10).map(() => ({})));
    const rules = [{ name: 'n'.repeat(100) }];
    await Promise.all(services.map((service) => service.router.announce(control, { rules })));
    const { id } = await send('any');
    expect(await all(owner.router.search(channel, { id }))).toHaveLength(10);
  });

  test('evaluates conditions on a body of the largest size', async () => {
    const { services, start, send } = await routerWith([{}]);
    const received = await start(services[0], { when: 'size(json) > 1' });
    const text = JSON.stringify(numerals(300_000).map((line) => ({ line, paid: 10 })));
    await send('list', text);
    await eventually(() => expect(received.map(({ body }) => body.length)).toEqual([text.length]), 30_000);
  }, 60_000);

  test('forgets its record after the time that the owner has set', async () => {
    const [brief, lasting] = [await routerWith([], { keepSeconds: 0.001 }), await routerWith([])];
    for (const { send } of [brief, lasting]) await send('claim');
    const sql = { query: (text: string) => system.query(text) };
    await forgetOldRoutings(sql, new AbortController().signal);
    expect(await all(brief.owner.router.search(brief.channel))).toEqual([]);
    expect(await all(lasting.owner.router.search(lasting.channel))).toHaveLength(1);
  });

  test('pauses a service whose condition never ends, and keeps its messages while the others flow', async () => {
    const { owner, services, channel, control, start, send } = await routerWith([{}, {}]);
    const endless = 'json.all(a, json.all(b, json.all(c, json.all(d, a + b + c + d >= 0.0))))';
    const slow = await start(services[0], { when: endless });
    const quick = await start(services[1], { when: 'size(json) > 0' });
    const bodies = numerals(20).map((first) => [Number(first), ...numerals(1000).map(Number)]);
    const texts = bodies.map((body) => JSON.stringify(body));
    await Promise.all(bodies.map((body) => send('list', body)));
    await expectArrival(quick, texts);
    await eventually(() => expect(noticesOfType(slow, 'quayside.router.paused')).toHaveLength(1));
    expect(await all(owner.router.deadLetters(channel))).toMatchObject(
      bodies.map(() => ({
        routedTo: [services[1].member],
        reason: expect.stringContaining(services[0].member),
      })),
    );
    expect(await owner.router.redrive(channel, { all: true })).toEqual({ count: 0, remaining: 20 });

    slow.length = 0;
    await services[0].router.announce(control, { rules: [{ when: 'size(json) > 1' }] });
    expect(await owner.router.redrive(channel, { all: true })).toEqual({ count: 20, remaining: 0 });
    await send('list', [1, 2]);
    for (const received of [slow, quick]) await expectArrival(received, [...texts, '[1,2]']);
  }, 60_000);
});

describe('an announcement', () => {
  test('is rejected with the cause if it is faulty or out of bounds, and the earlier rules stay', async () => {
    const bounds = { types: ['claim.*', 'query'], maxRules: 2, synchronous: false };
    const { owner, consumer, services, channel, control } = await routerWith([bounds]);
    await services[0].router.announce(control, { rules: [{ type: 'claim.appeal.*' }] });
    const type = 'query';
    const faults: [unknown, string][] = [
      ['rules', 'Not valid JSON'],
      [{}, 'rules is required'],
      [{ rules: [], secret: 'x' }, 'secret is not a known field'],
      [{ rules: [{ type, when: 'json.a >' }] }, 'rules.0.when is not a valid condition'],
      [{ rules: [{ type, when: 'xml.has("/p:a")' }] }, 'the prefix p is not in namespaces'],
      [{ rules: [{ type: 'claim*' }] }, 'rules.0.type may have a * only'],
      [
        {
          rules: [
            { type, name: 'a' },
            { type, name: 'a' },
          ],
        },
        'rules.1.name is that of an earlier rule',
      ],
      [{ rules: [{ type }, { type: 'payment' }] }, 'rules.1.type must be within claim.*, query'],
      [{ rules: [{ when: 'true' }] }, 'rules.0.type must be within'],
      [{ rules: [{ type }, { type }, { type }] }, 'rules must not be more than 2'],
      [{ rules: [{ type }], synchronous: true }, 'rules.0 must not be synchronous'],
      [' '.repeat(2 ** 20 + 1), 'must not be larger than'],
    ];
    for (const [body, cause] of faults)
      await expect(services[0].send(control, body)).rejects.toMatchObject(rejection('router', cause));
    await expect(consumer.router.announce(control, { rules: [] })).rejects.toMatchObject(
      rejection('router', `${consumer.member} is not admitted`),
    );
    expect(await all(owner.router.services(channel))).toMatchObject([
      { reach: 'mailbox', rules: [{ type: 'claim.appeal.*', synchronous: false, lapse: null }] },
    ]);
  });

  test('waits for the owner on a moderated control channel', async () => {
    const { owner, services, channel, control } = await routerWith([{}]);
    await owner.channels.update(control, { moderation: 'owner' });
    await expect(services[0].send(control, {})).rejects.toMatchObject(
      rejection('router', 'rules is required'),
    );
    const { id, status } = await services[0].router.announce(control, { rules: [{}] });
    expect([status, await all(owner.router.services(channel))]).toEqual(['held', []]);
    await owner.held.approve(control, id);
    await eventually(async () => expect(await all(owner.router.services(channel))).toHaveLength(1));
  });

  test("does not count when another member's extension has passed it on", async () => {
    const { owner, consumer, services, channel, control } = await routerWith([{}]);
    const lure = unique('lure');
    await consumer.channels.create({ name: lure, moderation: 'none' });
    await consumer.subscriptions.set(lure, services[0].member, { right: 'write' });
    await consumer.extensions.enable(lure, 'composition', { to: [control] });
    const mail = await collect(consumer, consumer.mailbox);
    await services[0].send(lure, { rules: [{}] });
    await eventually(() =>
      expect(noticesOfType(mail, 'quayside.message.rejected')).toMatchObject([{ rejectedBy: 'router' }]),
    );
    expect(await all(owner.router.services(channel))).toEqual([]);
  });
});

describe('the owner', () => {
  test('narrows bounds or removes a service, with effect on the stored rules', async () => {
    const { owner, services, channel, admit, start, send } = await routerWith([{}]);
    const received = await start(services[0], { type: 'claim.*' }, { type: 'query', synchronous: true });
    const narrowings = [
      [{ types: ['claim.filed'] }, 'may not have the type query'],
      [{ maxRules: 1 }, 'maxRules of 1'],
      [{ synchronous: false }, 'may not be synchronous'],
      [undefined, 'is not admitted'],
    ] as const;
    for (const [bounds, lapse] of narrowings) {
      await admit([bounds]);
      await send('query');
      const [{ rules }] = await all(owner.router.services(channel));
      expect(rules[1].lapse).toContain(lapse);
    }
    await admit([{ types: ['claim.filed'], when: 'json.region == "north"' }]);
    await send('claim.paid', { region: 'north' });
    await send('claim.filed', { region: 'south' });
    await send('claim.filed', 'no JSON');
    await send('claim.filed', { region: 'north', last: true });
    await expectArrival(received, ['{"region":"north","last":true}']);
  });

  test('does not hand the rules of a service to a new member of its name', async () => {
    const { owner, services, channel, control } = await routerWith([{}]);
    await services[0].router.announce(control, { rules: [{}] });
    await system.admin.members.unregister(services[0].member, { force: true });
    await system.admin.members.register({ name: services[0].member, password });
    expect((await owner.router.explain(channel, {})).to).toEqual([]);
  });

  test('is refused settings that cannot work', async () => {
    const { owner, consumer, channel } = await routerWith([]);
    const enable = (settings) => owner.extensions.enable(channel, 'router', settings);
    const { member } = consumer;
    await expect(enable({ control: channel })).rejects.toMatchObject(
      refusal('control must be another channel'),
    );
    await expect(enable({ services: { nobody: {} } })).rejects.toMatchObject(refusal('names no member'));
    await expect(enable({ services: { [member]: { types: ['*.a'] } } })).rejects.toMatchObject(
      refusal('types.0'),
    );
    await expect(enable({ services: { [member]: { when: '1' } } })).rejects.toMatchObject(refusal('when'));
    const foreign = unique('foreign');
    await consumer.channels.create({ name: foreign });
    await expect(enable({ control: foreign })).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('has a sample explained rule by rule; a service, only by its own; nobody else, at all', async () => {
    const { owner, consumer, services, channel, control } = await routerWith([{}, {}]);
    const rules = [
      { name: 'large', type: 'claim', when: 'json.amount > 100' },
      { name: 'northern', type: 'claim', when: 'json.region == "north"' },
      { name: 'queries', type: 'query' },
    ];
    await services[0].router.announce(control, { rules });
    await services[1].router.announce(control, { rules: [{ name: 'all' }] });
    const sample = { type: 'claim', body: '{"amount": 5}' };
    const matching = { service: services[1].member, rule: 'all' };
    expect(await owner.router.explain(channel, sample)).toMatchObject({
      to: [matching],
      deadLetter: null,
      truncated: false,
      rules: [
        { rule: 'large', matches: false, reason: 'Its condition is not met' },
        { rule: 'northern', matches: false, reason: expect.stringContaining('cannot be evaluated') },
        { ...matching, matches: true },
        { rule: 'queries', matches: false, reason: 'It is for the type query' },
      ],
    });
    expect((await services[1].router.explain(channel, sample)).rules).toEqual([
      { ...matching, matches: true },
    ]);
    expect(await all(services[1].router.services(channel))).toMatchObject([{ service: matching.service }]);
    await expect(consumer.router.explain(channel, sample)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(all(consumer.router.services(channel))).rejects.toMatchObject({ code: 'forbidden' });
    expect(await all(owner.router.search(channel))).toEqual([]);
  });
});
