import { describe, expect, test } from '@jest/globals';
import { verifyExtension } from '../../extensions/index.js';
import processExtension from '../../extensions/process/index.js';
import type { Gateway } from '../../sdk/index.js';
import { numerals } from '../faults/scene.js';
import { all, eventually } from '../support/waiting.js';
import { arrived, refusal, rejection, useVerticalScene } from './vertical-scene.js';

const { system, cast } = useVerticalScene();

const outOfTurn = (reason: string) => rejection('process', reason);

/** A process on one channel, whose steps are named after their types. */
async function simple(pattern: string, settings: { steps?: object; [name: string]: unknown } = {}) {
  const scene = await cast();
  const { name: channel, received } = await scene.open();
  const define = (text: string, { steps, ...rest } = settings) => {
    const plain = Object.fromEntries(text.match(/[a-z]+/g)!.map((type) => [type, { type }]));
    return scene.owner.extensions.enable(channel, 'process', {
      pattern: text,
      steps: { ...plain, ...steps },
      ...rest,
    });
  };
  await define(pattern);
  const send = (type: string, correlationId = 'case') =>
    scene.writer.send(channel, type, { type, correlationId });
  const show = (correlationId = 'case') => scene.owner.cases.get(channel, correlationId);
  return { ...scene, channel, received, define, send, show };
}

test('process passes the verifier', async () => {
  expect(await verifyExtension(processExtension)).toEqual({ faults: [] });
});

test('the licence case runs over five channels and a mailbox, in any order of its branches', async () => {
  const { owner: city, writer: portal, open } = await cast();
  const { name: home } = await open();
  const advisers = await Promise.all(
    ['works', 'fire', 'health', 'labour'].map(async (name) => {
      const [member, { name: channel }] = await Promise.all([system.member(name), open()]);
      await city.subscriptions.set(channel, member.member, { right: 'use' });
      return { name, member, channel };
    }),
  );
  const steps = {
    application: { type: 'application', sender: portal.member.toUpperCase() },
    decision: { type: 'decision', sender: city.member, channel: `@${portal.member}` },
  };
  for (const { name, member, channel } of advisers) {
    steps[`ask-${name}`] = { type: 'request', sender: city.member, channel };
    steps[name] = { type: 'opinion', sender: member.member, channel };
  }
  const pattern = `application, (${advisers.map(({ name }) => `(ask-${name}, ${name})`).join(' & ')}), decision`;
  await portal.extensions.enable({ member: portal.member }, 'process', { partOf: home });
  await city.extensions.enable(home, 'process', { steps, pattern });
  const send = (from: Gateway, to, type: string) => from.send(to, type, { type, correlationId: 'B/17' });
  const decide = () => send(city, { member: portal.member }, 'decision');
  const [quick, ...others] = advisers;

  await expect(send(city, quick.channel, 'request')).rejects.toMatchObject(
    outOfTurn(`must begin with application (application from ${portal.member} on ${home})`),
  );
  await send(portal, home, 'application');
  await expect(send(quick.member, quick.channel, 'opinion')).rejects.toMatchObject(outOfTurn('ask-works'));
  await send(city, quick.channel, 'request');
  await send(quick.member, quick.channel, 'acknowledgement');
  await expect(send(portal, quick.channel, 'opinion')).rejects.toMatchObject(outOfTurn(quick.member.member));
  await send(quick.member, quick.channel, 'opinion');
  await Promise.all(others.map(({ channel }) => send(city, channel, 'request')));

  const [{ waitingFor }] = await all(city.cases.list(home));
  expect(waitingFor.map(({ sender }) => sender).sort()).toEqual(
    others.map(({ member }) => member.member).sort(),
  );
  await expect(decide()).rejects.toMatchObject({ details: { rejectedBy: 'process', errors: { length: 3 } } });
  await Promise.all(others.map(({ member, channel }) => send(member, channel, 'opinion')));
  await expect(send(city, quick.channel, 'decision')).rejects.toMatchObject(outOfTurn('expects decision'));
  await decide();

  expect(await all(city.cases.list(home))).toEqual([]);
  expect(await city.cases.get(home, 'B/17')).toMatchObject({ status: 'completed', waitingFor: [] });
  await expect(send(portal, home, 'application')).rejects.toMatchObject(outOfTurn('Case "B/17" has ended'));
});

describe('a message', () => {
  test('needs a correlation id only if it is a step, unless the process is strict', async () => {
    const { writer, channel, define, send } = await simple('ask, answer');
    await expect(writer.send(channel, '', { type: 'ask' })).rejects.toMatchObject(
      outOfTurn('correlation id'),
    );
    expect(await writer.send(channel, '')).toMatchObject({ status: 'published' });
    await define('ask, answer', { strict: true });
    await expect(send('chat')).rejects.toMatchObject(outOfTurn('must begin with ask'));
  });

  test('that is out of turn is only marked and reported while observing, and moves nothing on', async () => {
    const { channel, received, send, show, notices } = await simple('ask, answer, thanks', {
      mode: 'observe',
    });
    await send('ask');
    const { id } = await send('thanks');
    expect(await notices('process.out-of-turn', 1)).toMatchObject([
      { channel, message: { id, correlationId: 'case' }, expected: [{ step: 'answer' }] },
    ]);
    expect((await arrived(received, 2)).map(({ marks }) => marks?.process)).toEqual([
      undefined,
      { outOfTurn: true },
    ]);
    expect((await show()).waitingFor).toMatchObject([{ step: 'answer' }]);
  });

  test('takes its turn when it is published, and none if it is refused after all', async () => {
    const { owner, reader, channel, send, show } = await simple('ask, answer');
    await owner.channels.update(channel, { moderation: 'owner' });
    const { id } = await send('ask');
    await expect(show()).rejects.toMatchObject({ code: 'not_found' });
    await owner.held.approve(channel, id);
    await eventually(() => show());
    await owner.subscriptions.remove(channel, reader.member, { force: true });
    await expect(owner.send(channel, '', { type: 'answer', correlationId: 'case' })).rejects.toMatchObject({
      details: { rejectedBy: 'readers' },
    });
    expect(await show()).toMatchObject({ status: 'open' });
  });

  test('may fit several branches, until a later one decides', async () => {
    const { send, show } = await simple('(ask, grant) | (ask, note*, refuse)');
    for (const type of ['ask', 'note', 'note']) await send(type);
    await expect(send('grant')).rejects.toMatchObject(outOfTurn('refuse'));
    await send('refuse');
    expect(await show()).toMatchObject({ status: 'completed' });
  });
});

describe('a case', () => {
  test('gives one notice for a step that is overdue, and none for one that came in time', async () => {
    const steps = {
      answer: { type: 'answer', withinSeconds: 0.2 },
      fee: { type: 'fee', withinSeconds: 3600 },
    };
    const { send, show, notices } = await simple('ask, (answer & fee & note*), close', { steps });
    await send('ask');
    expect(await notices('process.overdue', 1)).toMatchObject([
      { correlationId: 'case', awaited: { step: 'answer' } },
    ]);
    for (const type of ['note', 'fee', 'answer', 'close']) await send(type);
    expect(await show()).toMatchObject({ status: 'completed' });
    await send('ask', 'later');
    expect(await notices('process.overdue', 2)).toMatchObject([
      { correlationId: 'case' },
      { correlationId: 'later' },
    ]);
  });

  test('is abandoned when nothing happens, but completed if only optional steps were left', async () => {
    const { send, show, notices } = await simple('(ask, answer) | (tell, note*)', {
      abandonAfterSeconds: 0.2,
    });
    await send('tell', 'told');
    await send('ask');
    await eventually(async () => expect(await show('told')).toMatchObject({ status: 'completed' }));
    expect(await notices('process.abandoned', 1)).toMatchObject([
      { correlationId: 'case', waitingFor: [{ step: 'answer' }] },
    ]);
    await expect(send('answer')).rejects.toMatchObject(outOfTurn('was abandoned'));
  });

  test('is forgotten some time after its end', async () => {
    const { send, show } = await simple('tell', { rememberSeconds: 0.1 });
    await send('tell');
    await eventually(() => expect(show()).rejects.toMatchObject({ code: 'not_found' }));
    expect(await send('tell')).toMatchObject({ status: 'published' });
  });

  test('keeps its order when the pattern changes, without the steps that are gone', async () => {
    const { define, send } = await simple('ask, check, pay, answer');
    await send('ask', 'old');
    await define('ask, answer, pay');
    await send('ask', 'new');
    await expect(send('answer', 'old')).rejects.toMatchObject(outOfTurn('expects pay'));
    await expect(send('pay', 'new')).rejects.toMatchObject(outOfTurn('expects answer'));
    for (const type of ['pay', 'answer']) await send(type, 'old');
  });

  test('is listed while it is open, in pages, for the owner and administrators alone', async () => {
    const { owner, writer, channel, send, show } = await simple('ask, answer');
    const ids = numerals(130);
    await Promise.all(ids.map((id) => send('ask', id)));
    await send('answer', '1');
    const listed = async (member: Gateway) =>
      (await all(member.cases.list(channel))).map((open) => open.correlationId);
    expect((await listed(owner)).sort()).toEqual(ids.filter((id) => id !== '1').sort());
    expect(await listed(system.admin)).toHaveLength(129);
    expect(await show('1')).toMatchObject({ correlationId: '1', status: 'completed' });
    await expect(listed(writer)).rejects.toMatchObject({ code: 'forbidden' });
    await owner.extensions.disable(channel, 'process');
    expect(await listed(owner)).toEqual([]);
    await expect(show('2')).rejects.toMatchObject({ code: 'not_found' });
  });
});

test("another owner's channel takes part only while that owner agrees", async () => {
  const { owner, writer, open } = await cast();
  const partner = await system.member('partner');
  const [{ name: home }, { name: theirs }] = [await open(), await open({ by: partner })];
  const settings = {
    pattern: 'ask, answer',
    steps: { ask: { type: 'ask' }, answer: { type: 'answer', channel: theirs } },
  };
  const answer = () => writer.send(theirs, '', { type: 'answer', correlationId: 'case' });
  await expect(owner.extensions.enable(home, 'process', settings)).rejects.toThrow(theirs);
  await partner.extensions.enable(theirs, 'process', { partOf: home });
  await owner.extensions.enable(home, 'process', settings);
  await expect(answer()).rejects.toMatchObject(outOfTurn('must begin with ask'));
  await partner.extensions.disable(theirs, 'process');
  expect(await answer()).toMatchObject({ status: 'published' });
});

test('bad settings are refused, naming the cause', async () => {
  const { owner, open } = await cast();
  const { name } = await open();
  for (const [settings, cause] of [
    [{}, 'pattern is required'],
    [{ pattern: 'a, constructor', steps: { a: {} } }, 'names "constructor"'],
    [{ pattern: 'a', steps: { a: {}, b: {} } }, '"b", which is not in the pattern'],
    [{ pattern: 'a', steps: { a: { sender: 'nobody' } } }, 'steps.a.sender names no member'],
    [{ pattern: 'a', steps: { a: { tpye: 'a' } } }, 'steps.a.tpye is not a known field'],
    [{ pattern: `${'('.repeat(600)}a${')*'.repeat(600)}`, steps: { a: {} } }, 'nested more than 12'],
    [{ pattern: Array(101).fill('a').join(), steps: { a: {} } }, 'more than 100 steps'],
    [{ partOf: name }, 'must be another channel'],
  ] as const) {
    await expect(owner.extensions.enable(name, 'process', settings)).rejects.toMatchObject(refusal(cause));
  }
});
