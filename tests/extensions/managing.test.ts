import { describe, expect, test } from '@jest/globals';
import { collect, expectArrival, noticesOfType, numerals } from '../faults/scene.js';
import { unique } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { useWorkbench } from './workbench.js';

const { system, channelWith } = useWorkbench();

describe('the repository', () => {
  test('lists the thirteen built-in extensions and the installed ones, saying which are verified', async () => {
    const available = await all((await system.member('anyone')).extensions.available());
    expect(available.filter(({ builtIn }) => builtIn)).toHaveLength(13);
    expect(available.filter(({ builtIn }) => !builtIn)).toMatchObject([
      { name: 'ration', kind: 'process', verified: true, settings: { required: ['most'] } },
      { name: 'stamp', verified: true },
      { name: 'unruly', verified: false },
      { name: 'alarm', kind: 'member', verified: true },
    ]);
  });

  test('a gateway does not start with a module that it cannot use', async () => {
    await expect(system.addGateway({ QUAYSIDE_EXTENSIONS: './nowhere.js' })).rejects.toThrow(
      'QUAYSIDE_EXTENSIONS names ./nowhere.js, which cannot be used',
    );
  });
});

describe('an owner', () => {
  test('enables, configures, orders and disables extensions', async () => {
    const { owner, channel } = await channelWith({ ration: { most: 5 }, stamp: { text: 'a' } });
    const names = async () => (await all(owner.extensions.list(channel))).map(({ name }) => name);
    expect(await names()).toEqual(['ration', 'stamp']);

    await owner.extensions.enable(channel, 'ration', { channels: [] });
    expect((await owner.extensions.get(channel, 'ration')).settings).toEqual({ most: 5, channels: [] });
    expect((await owner.extensions.enable(channel, 'ration', { channels: null })).settings).toEqual({
      most: 5,
    });

    await expect(owner.extensions.order(channel, ['stamp'])).rejects.toThrow(
      'must name each enabled extension',
    );
    await owner.extensions.order(channel, ['stamp', 'ration']);
    expect(await names()).toEqual(['stamp', 'ration']);
    await owner.extensions.disable(channel, 'stamp');
    expect(await names()).toEqual(['ration']);
    await expect(owner.extensions.disable(channel, 'stamp')).rejects.toMatchObject({ code: 'not_found' });
  });

  test('is the only one who may; an administrator can only look', async () => {
    const { writer, channel } = await channelWith({ stamp: {} });
    for (const { extensions } of [writer, system.admin]) {
      const calls = [
        () => extensions.enable(channel, 'stamp'),
        () => extensions.disable(channel, 'stamp'),
        () => extensions.order(channel, ['stamp']),
        () => extensions.dryRun(channel, { body: 'a' }),
      ];
      for (const call of calls) await expect(call()).rejects.toMatchObject({ code: 'forbidden' });
    }
    await expect(all(writer.extensions.list(channel))).rejects.toMatchObject({ code: 'forbidden' });
    expect(await all(system.admin.extensions.list(channel))).toHaveLength(1);
  });

  test('is told what is wrong with settings, and keeps the old ones', async () => {
    const { owner, channel } = await channelWith({ ration: { most: 5 } });
    const other = await channelWith({});
    const deep = JSON.parse('{"a":'.repeat(100) + '1' + '}'.repeat(100));
    for (const [name, settings, cause] of [
      ['ration', { most: 'many' }, 'most must be integer'],
      ['ration', { least: 1 }, 'least is not a known field'],
      ['ration', { channels: ['nowhere'] }, 'There is no channel "nowhere"'],
      ['ration', { channels: [other.channel] }, 'has not agreed'],
      ['stamp', deep, 'nested more than'],
      ['alarm', {}, 'is enabled for a member'],
      ['unheard-of', {}, 'There is no extension'],
    ])
      await expect(owner.extensions.enable(channel, name, settings)).rejects.toThrow(cause);
    expect(await all(owner.extensions.list(channel))).toMatchObject([{ settings: { most: 5 } }]);
  });

  test('changes them under load between two messages, with none lost or reordered', async () => {
    const { owner, writer, channel, received } = await channelWith({});
    const sends = [];
    const stampedFrom = [];
    for (const text of ['a', 'b', undefined, 'c']) {
      let isSaved = false;
      const saving = text
        ? owner.extensions.enable(channel, 'stamp', { text })
        : owner.extensions.disable(channel, 'stamp');
      void saving.finally(() => (isSaved = true));
      while (!isSaved)
        await Promise.all(
          numerals(20).map(() => sends[sends.push(writer.send(channel, String(sends.length))) - 1]),
        );
      stampedFrom.push([sends.length, text]);
      await sends[sends.push(writer.send(channel, String(sends.length))) - 1];
    }
    await eventually(() => expect(received).toHaveLength(sends.length));
    const parts = received.map((message) => message.text().split(' '));
    expect(parts.map(([number]) => number)).toEqual(numerals(sends.length));
    for (const [first, text] of stampedFrom) expect(parts[first][1]).toBe(text);
    const stamps = parts.map(([, text]) => text).filter((text, index, texts) => text !== texts[index - 1]);
    expect(stamps).toEqual(['a', 'b', undefined, 'c']);
  });

  test('sees in a dry run what a chain would do, which leaves no trace', async () => {
    const { owner, writer, channel, received } = await channelWith({
      unruly: {},
      ration: { most: 1 },
      stamp: { text: 'x' },
    });
    expect(await owner.extensions.dryRun(channel, { body: 'tried', type: 'work well' })).toMatchObject({
      status: 'published',
      steps: [
        { extension: 'unruly', stage: 'admit', verdict: 'passed' },
        { extension: 'unruly', stage: 'publish', verdict: 'passed' },
        { extension: 'ration', stage: 'publish', verdict: 'passed' },
        { extension: 'stamp', stage: 'publish', verdict: 'changed' },
      ],
      message: { body: 'tried x', marks: { unruly: 'ABC', ration: 1 } },
    });
    const extensions = [{ name: 'ration', settings: { most: 0 } }];
    expect(await owner.extensions.dryRun(channel, { body: 'tried' }, { extensions })).toMatchObject({
      status: 'rejected',
      steps: [{ verdict: 'rejected', reason: 'The case has had its share' }],
    });
    await writer.send(channel, 'sent');
    await expectArrival(received, ['sent x']);
    expect((await owner.extensions.dryRun(channel, { body: 'tried' })).status).toBe('rejected');
  });

  test('is told once when an extension loses a channel that it reached', async () => {
    const { owner, channel } = await channelWith({});
    const governed = unique('governed');
    await owner.channels.create({ name: governed });
    await owner.extensions.enable(channel, 'ration', { most: 1, channels: [governed] });
    const mail = await collect(owner, owner.mailbox);
    await owner.channels.destroy(governed);
    await eventually(() =>
      expect(noticesOfType(mail, 'quayside.extension.lapsed')).toEqual([
        { channel, extension: 'ration', reason: expect.stringContaining(governed) },
      ]),
    );
    expect((await owner.extensions.get(channel, 'ration')).lapse).toContain(governed);
  });
});
