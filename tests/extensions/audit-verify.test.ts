import { spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { nextHash, Signer } from '../../platform/hash-chain.js';
import type { Gateway } from '../../sdk/index.js';
import { runs } from '../properties/seed.js';
import { System, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { channelWith, linesOf, verifyLines } from './kept-channel.js';

const system = useSystem();
let owner: Gateway;
let channel: string;
let key: string;
/** The opening, four records with a checkpoint after each, and the seal. */
let lines: string[];
const lineOfRecord = (position: number) => 2 * position - 1;

beforeAll(async () => {
  ({ owner, channel } = await channelWith(system, 'audit'));
  for (const body of ['one', 'two', 'Café Sol', 'four']) {
    await owner.send(channel, body, { type: body });
    await all(owner.audit.search(channel));
  }
  lines = await linesOf(owner.audit.export(channel));
  key = (await owner.audit.keys()).current;
});

/** The export, with a change to what one line holds. */
function edited(line: number, edit: (value) => unknown) {
  const value = JSON.parse(lines[line]);
  edit(value);
  return lines.with(line, JSON.stringify(value));
}

describe('the verifier', () => {
  const second = lineOfRecord(2);
  const body = (line) => line.messages[0].received;

  test.each<[string, () => string[]]>([
    ['Record 2 was edited', () => edited(second, ({ record }) => (record.sender = 'another'))],
    ['Record 2 was edited', () => edited(second, ({ record }) => (record.position = 3))],
    [
      'Record 1 was edited, and hashed anew',
      () =>
        edited(1, (line) => {
          line.record.status = 'rejected';
          line.hash = nextHash('0'.repeat(64), JSON.stringify(line.record));
        }),
    ],
    ['Record 2 was removed', () => lines.toSpliced(second, 1)],
    ['Record 2 was removed', () => lines.toSpliced(second, 2)],
    ['Record 4 was removed', () => lines.toSpliced(lineOfRecord(4), 2)],
    ['Record 2 was reordered', () => lines.with(second, lines[second + 2]).with(second + 2, lines[second])],
    ['Record 2 is repeated', () => lines.toSpliced(second, 0, lines[second])],
    ['checkpoint after record 2 was removed', () => lines.toSpliced(second + 1, 1)],
    [
      'its signature does not fit',
      () => edited(second + 1, ({ signed }) => (signed.at = '1999-01-01T00:00:00Z')),
    ],
    ['in record 2 was edited', () => edited(second, (line) => (body(line).base64 = btoa('ten')))],
    [
      'digest in record 2 was edited',
      () =>
        edited(second, (line) =>
          Object.assign(body(line), { base64: btoa('ten'), sha256: hash('sha256', 'ten') }),
        ),
    ],
    ['in record 2 was removed', () => edited(second, (line) => delete body(line).base64)],
    [
      'in record 2 was removed, and no erasure is on record',
      () => edited(second, (line) => Object.assign(body(line), { base64: undefined, state: 'erased' })),
    ],
    ['messages of record 2 were edited', () => edited(second, (line) => (line.messages[0].id = 'another'))],
    ['something beside them was edited', () => edited(0, (opening) => (opening.channel = 'another'))],
    ['added after the seal', () => [...lines, lines[second]]],
  ])('finds that: %s', async (finding, alter) => {
    await expect(verifyLines(alter())).rejects.toMatchObject({
      kind: 'altered',
      message: expect.stringContaining(finding),
    });
  });

  test('finds a cut after any line, a checkpoint included', async () => {
    for (let length = 1; length < lines.length; length++) {
      const finding = `The tail was cut: the export ends after record ${length >> 1},`;
      await expect(verifyLines(lines.slice(0, length))).rejects.toThrow(finding);
    }
  });

  test('accepts no change to any character', async () => {
    const whole = lines.join('\n');
    const place = fc.nat(whole.length - 1);
    const isRefused = fc.asyncProperty(place, fc.constantFrom('', '0', 'x', '"', '}'), async (at, put) => {
      fc.pre(whole[at] !== put);
      const changed = whole.slice(0, at) + put + whole.slice(at + 1);
      await expect(verifyLines([changed], { keys: [key] })).rejects.toHaveProperty('kind');
    });
    await fc.assert(isRefused, runs(300));
  });

  test('checks a later part of a trail, and that it follows on an earlier export', async () => {
    const { hash: third } = JSON.parse(lines[lineOfRecord(3)]);
    const rest = await linesOf(owner.audit.export(channel, { from: 4 }));
    expect(await verifyLines(rest, { contains: { position: 3, hash: third } })).toMatchObject({
      seal: { first: 4, last: 4 },
    });
    await expect(verifyLines(lines, { contains: { position: 2, hash: third } })).rejects.toThrow(
      'was rewritten',
    );
    await expect(verifyLines(lines, { contains: { position: 5, hash: third } })).rejects.toThrow(
      'once had 5',
    );
    await expect(owner.audit.export(channel, { from: 6 })).rejects.toThrow('from must be at most 5');
  });

  test('still accepts old checkpoints after the secret key has changed', async () => {
    const [before, after] = [new System(), new System()];
    try {
      await before.start();
      const { current: oldKey } = await before.admin.audit.keys();
      await all(before.admin.audit.actions());
      await before.stop();
      await after.start({
        ...before.environment,
        QUAYSIDE_SECRET_KEY: 'another secret key, of enough length',
      });
      const { current, earlier } = await after.admin.audit.keys();
      expect(earlier).toEqual([oldKey]);

      const actions = await linesOf(after.admin.audit.exportActions());
      expect(await verifyLines(actions, { keys: [current, oldKey] })).toMatchObject({
        keys: [oldKey, current],
      });
      await expect(verifyLines(actions, { keys: [current] })).rejects.toMatchObject({ kind: 'untrusted' });
    } finally {
      await Promise.all([before.stop(), after.stop()]);
    }
  });
});

describe('quayside audit verify', () => {
  async function run(input: string | Buffer, ...options: string[]) {
    const child = spawn(process.execPath, ['dist/cli/main.js', 'audit', 'verify', ...options]);
    child.stdin.on('error', () => undefined).end(input);
    const [[code], ...output] = await Promise.all([
      once(child, 'exit'),
      text(child.stdout),
      text(child.stderr),
    ]);
    return [code, output.join('')];
  }
  const saying = (code: number, words: string) => [code, expect.stringContaining(words)];

  test('exits with 0 for an intact export, also as Notepad saves it', async () => {
    const saved = `\ufeff${lines.join('\r\n')}\r\n`;
    expect(await run(saved, '-', '--key', key)).toEqual(
      saying(0, `Intact: records 1 to 4 of the channel ${channel}`),
    );
  });

  test('exits with 1 for an altered one, and lets no control character of it through', async () => {
    expect(await run(lines.join('\n').slice(0, -20), '-')).toEqual(saying(1, 'The tail was cut'));
    const hostile = edited(1, (line) => {
      line.record.stream = '\u001b[2J';
      line.hash = nextHash('0'.repeat(64), JSON.stringify(line.record));
      line.messages = [{ id: '\u001b[2J.0' }];
    });
    expect(await run(hostile.join('\n'), '-')).toEqual(saying(1, 'message \ufffd[2J.0'));
  });

  test('exits with 2 if it cannot check, naming the cause', async () => {
    expect(await run(Buffer.from(`\ufeff${lines.join('\n')}`, 'utf16le'), '-')).toEqual(saying(2, 'UTF-16'));
    expect(await run('', 'no-such-file')).toEqual(saying(2, 'no such file'));
    expect(await run('', '-', '--key', 'short')).toEqual(saying(2, '43 characters'));
  });

  test('exits with 3 if another key has signed', async () => {
    const other = new Signer('another secret', 'a test').publicKey;
    expect(await run(lines.join('\n'), '-', '--key', other)).toEqual(saying(3, key));
  });
});
