import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { YamlFile } from '../../cli/declaration/yaml-file.js';
import { toYaml } from '../../cli/declaration/yaml-writing.js';
import { runs } from '../properties/seed.js';
import { password, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { failure, Shell } from './shell.js';

jest.setTimeout(120_000);

const system = useSystem();
let admin: Shell;
beforeAll(async () => {
  admin = await Shell.as(system, 'admin');
});

const town = `# Who may do what
members:
  município:
    quotas: { channels: 7 }
  007:
  no:
resources:
  form: { file: schemas/form.json }
channels:
  licenças:
    owner: município
    description: Pedidos de licença # in Portuguese
    rights:
      007: write
      no: { right: read, imposedFilter: { types: [public] } }
    extensions:
      validation: { resource: form }
      history: { keepSeconds: 600 }
`;

const changesOf = ({ changes }) => changes.map(({ action, subject }) => `${action} ${subject}`);
const memberNames = async () => (await all(system.admin.members.list())).map(({ name }) => name);

describe('one file, from the first apply to pruning', () => {
  let owner: Shell;
  const apply = (text: string, command = 'apply') => owner.run(command, owner.write('town.yaml', text));

  test('an administrator sets it all up and hands the channel over; a second time changes nothing', async () => {
    admin.write('set-up/schemas/form.json', '{"type": "object"}');
    admin.write('set-up/town.yaml', town);
    expect(await admin.run('diff set-up/town.yaml')).toMatchObject({
      code: 7,
      stdout: expect.stringContaining('+ member 007\n'),
    });
    expect(await memberNames()).toEqual(['admin']);

    const { made } = await admin.json('apply set-up/town.yaml');
    const order = made.map(({ subject }) => subject.split(' ')[0]);
    expect(order.lastIndexOf('extension')).toBeLessThan(order.indexOf('right'));
    expect(await system.admin.channels.get('licenças')).toMatchObject({
      owner: 'município',
      description: 'Pedidos de licença',
    });
    expect(await all(system.admin.subscriptions.ofChannel('licenças'))).toMatchObject([
      { member: '007', right: 'write' },
      { member: 'no', right: 'read', imposedFilter: { types: ['public'] } },
    ]);
    expect((await system.admin.members.get('município')).quotas?.channels).toBe(7);
    expect(await admin.json('apply set-up/town.yaml --prune')).toEqual({
      made: [],
      left: [],
      kept: [],
      unseen: 0,
    });

    const { invitation } = await system.admin.members.invite('município');
    owner = new Shell({ QUAYSIDE_URL: system.url });
    await owner.pipe(`${invitation}\n${password}`, 'login --invitation');
    owner.write('schemas/form.json', '{"type": "object"}');
  });

  test('it means the same with a BOM, CRLF, decomposed accents and names in capitals', async () => {
    const saved = `\ufeff${town.normalize('NFD').replace('  no:\n', '  NO:\n').replace('resource: form', 'resource: Form').replaceAll('\n', '\r\n')}`;
    expect(await admin.ok('diff --prune', admin.write('set-up/saved.yaml', saved))).toBe('');
  });

  test.each(['an administrator', 'an owner'])(
    'what %s exports has no differences and no secret',
    async (who) => {
      const shell = who === 'an owner' ? owner : admin;
      await shell.ok('export --output exported.yaml');
      const exported = readFileSync(join(shell.home, 'exported.yaml'), 'utf8');
      expect(exported).toContain('"007": write');
      expect(exported).not.toMatch(/password|invitation|kinds/);
      expect(await shell.pipe(exported, 'diff - --prune')).toMatchObject({ code: 0, stdout: '' });
    },
  );

  test("an administrator leaves an owner's channel to it, and an owner leaves members to an administrator", async () => {
    const changed = town
      .replace('007: write', '007: use\n      novo: read')
      .replace('members:\n', 'members:\n  novo:\n');
    expect(await apply(changed)).toMatchObject({
      code: 7,
      stdout: expect.stringMatching(
        /^~ right of 007 .*"use"\n\+ member novo .*for an administrator.*until novo is registered/s,
      ),
    });
    const { code, stdout } = await admin.run('apply --json', admin.write('set-up/town.yaml', changed));
    expect([code, JSON.parse(stdout)]).toMatchObject([
      7,
      { made: [{ subject: 'member novo' }], left: [{ left: 'for município' }] },
    ]);
    expect(await apply(changed)).toMatchObject({ code: 0, stdout: '+ right of novo on licenças: read\n' });
  });

  test("a new version of a schema is the administrator's to upload, and the owner's to take", async () => {
    for (const [shell, folder] of [
      [admin, 'set-up/'],
      [owner, ''],
    ] as const)
      shell.write(`${folder}schemas/form.json`, '{"type": "array"}');
    expect(await admin.run('apply set-up/town.yaml')).toMatchObject({ code: 7 });
    expect((await system.admin.extensions.get('licenças', 'validation')).settings.resource).toBe('form:1');
    await owner.ok('apply town.yaml');
    expect((await system.admin.extensions.get('licenças', 'validation')).settings.resource).toBe('form:2');
  });

  test('what a file leaves out is kept until it is pruned, and a backlog until that is forced', async () => {
    const less = 'channels:\n  licenças:\n    rights: { 007: use, no: read }\n    extensions: { history: }\n';
    await (await system.connect('município')).send('licenças', []);
    expect(await apply(less)).toMatchObject({ code: 0, stdout: '', stderr: expect.stringContaining('Kept') });
    expect(changesOf(JSON.parse((await apply(less, 'diff --prune --json')).stdout)).sort()).toEqual([
      'remove extension validation on licenças',
      'remove right of novo on licenças: read',
      'remove settings of channel licenças',
      'remove settings of extension history on licenças',
      'remove settings of right of no on licenças',
    ]);

    expect(await apply(less, 'apply --prune')).toMatchObject(
      failure(5, 'town.yaml:3:5: right of novo on licenças: read: This would discard 1'),
    );
    expect(await apply(less, 'apply --prune --force')).toMatchObject({ code: 0 });
    expect(await all(system.admin.subscriptions.ofChannel('licenças'))).toMatchObject([
      { member: '007' },
      { member: 'no', imposedFilter: null },
    ]);
    expect(await all(system.admin.extensions.list('licenças'))).toMatchObject([
      { settings: { keepSeconds: 30 * 86_400 } },
    ]);
    expect(await apply(less, 'diff --prune')).toMatchObject({ code: 0 });
  });

  test('pruning looks after only the sections and owners that a file has, and never removes an administrator', async () => {
    expect(await admin.json('diff --prune', admin.write('own.yaml', 'channels: {}'))).toMatchObject({
      changes: [],
    });
    expect(
      await admin.pipe('members: {}\nchannels: { c: { rights: { no: read } } }', 'apply - --prune'),
    ).toMatchObject(failure(2, 'would be pruned'));
    await admin.ok('apply --prune --force', admin.write('nothing.yaml', 'members: { 007: }\nchannels: {}'));
    expect(await memberNames()).toEqual(['admin', '007']);
  });
});

describe('a faulty file', () => {
  async function faultsOf(text: string | Buffer) {
    admin.write('bad.yaml', text);
    const { code, stderr } = await admin.run('apply bad.yaml');
    expect(code).toBe(2);
    expect(await memberNames()).not.toContain('early');
    return stderr
      .split('\n')
      .filter((line) => /bad\.yaml:\d/.test(line))
      .map((line) => line.trim());
  }

  test('is refused with the line and column of each field that is wrong', async () => {
    expect(
      await faultsOf(
        'members:\n  early:\n  José:\n  jose\u0301:\n  b: { password: a long secret }\nchannels:\n  c:\n    allowUnread: no\n  d:\n    description: 2027\n  e:\n    rights: { early: all }',
      ),
    ).toEqual([
      expect.stringMatching(/^bad.yaml:4:3: .* at bad.yaml:3:3 already/),
      expect.stringMatching(/^bad.yaml:5:8: password is not a known field; the file holds no secrets/),
      'bad.yaml:8:5: allowUnread must be boolean: true or false',
      'bad.yaml:10:5: description must be string; put it in quotes, also if it is empty',
      'bad.yaml:12:15: right must be one of read, write, use',
    ]);
  });

  test('is refused for what only the gateway can tell, also about channels that are yet to be made', async () => {
    const text = `members: { early: , watcher: { role: auditor } }
resources:
  lost: { file: lost.json }
channels:
  c:
    collecting: true
    extensions:
      unheard-of:
      composition: { to: [d], filter: 'message.type ==' }
      validation:
        types:
          a.b: { resource: absent }
    rights:
      early: read
      nobody: write
  d:
    rights:
      early: { right: read, imposedFilter: { condition: '1 +' } }
      watcher: read
`;
    const lines = (await faultsOf(text)).map((line) => /:(\d+:\d+):/.exec(line)?.[1]);
    expect(lines).toEqual(['3:3', '8:7', '9:31', '12:18', '14:7', '15:7', '18:46', '19:7']);
  });

  test.each([
    ['UTF-16', Buffer.from('\ufeffmembers: { early: }', 'utf16le'), '1:1'],
    ['Windows-1252', Buffer.from('members:\n  early:\n  José:', 'latin1'), '3:6'],
  ])('in %s is refused, naming the encoding', async (_encoding, bytes, place) => {
    expect(await faultsOf(bytes)).toEqual([
      expect.stringContaining(`bad.yaml:${place}: The encoding is not UTF-8`),
    ]);
  });
});

test('an auditor exports and compares, and a channel that needs approval is asked for once', async () => {
  const auditor = await system.member('auditor');
  await system.admin.members.setRole(auditor.member, 'auditor');
  const owner = await Shell.as(system, (await system.member('owner')).member);
  await admin.ok('apply', admin.write('policy.yaml', 'policy: { channelApproval: true }'));
  owner.write('own.yaml', 'channels:\n  asked:\n    deputies: ["007"]\n    extensions: { audit: }');
  expect(await owner.run('apply own.yaml')).toMatchObject({ code: 7 });
  expect(await owner.run('apply own.yaml')).toMatchObject(failure(7, 'Nothing was changed'));
  const [request, ...others] = await admin.json('requests');
  expect(others).toEqual([]);
  await admin.ok('requests approve', request.id);
  await owner.ok('apply own.yaml');
  expect(await owner.json('deputies asked')).toEqual([{ channel: 'asked', member: '007' }]);

  const audit = await Shell.as(system, auditor.member);
  const exported = await audit.ok('export');
  expect(await audit.pipe(exported, 'diff - --prune')).toMatchObject({ code: 0 });
  expect(await audit.pipe(exported.replace('keepBodies: true', 'keepBodies: false'), 'diff -')).toMatchObject(
    {
      code: 7,
      stdout: expect.stringContaining('keepBodies: true → false'),
    },
  );
});

test('a file of 10,000 members, each with a right by an alias, is compared whole', async () => {
  const names = Array.from({ length: 10_000 }, (_, number) => `member-${number}`);
  const rights = names.map(
    (name, place) => `      ${name}: ${place === 0 ? '&reader { right: read }' : '*reader'}\n`,
  );
  const text = `members:\n${names.map((name) => `  ${name}:\n`).join('')}channels:\n  wide:\n    rights:\n${rights.join('')}`;
  const { code, stdout } = await admin.pipe(text, 'diff - --json');
  expect([code, JSON.parse(stdout).changes.length]).toEqual([7, 20_001]);
});

describe('YAML', () => {
  const read = (text: string) => new YamlFile('file', text).value;

  test('keeps words and numbers as they were written', () => {
    expect(
      read('%YAML 1.1\n---\n007: no\n1.10: [007, .inf, 12345678901234567890, 2027-01-02, 7, true]'),
    ).toEqual({
      '007': 'no',
      '1.10': ['007', '.inf', '12345678901234567890', '2027-01-02', 7, true],
    });
  });

  const bomb = Array.from(
    { length: 30 },
    (_, n) => `a${n}: &a${n} [${n ? `*a${n - 1}, *a${n - 1}` : 'x'}]`,
  ).join('\n');
  test.each([
    ['a key given twice', 'a: 1\nb: 2\n"a": 3', 'file:3:1: a is given twice'],
    ['an alias to what holds it', 'a: &a [*a]', 'file:1:8: *a must come after'],
    ['aliases that multiply', bomb, 'The aliases stand for more than'],
    ['deep nesting', '['.repeat(4_000_000), 'nested more than 64 deep'],
    ['tabs', 'a:\n\tb: 1', 'file:2:1: Tabs'],
    ['no-break spaces', 'a:\u00a01\nb: 2', 'file:1:1: This line has a no-break space'],
    ['a second document', 'a: 1\n---\nb: 2', 'file:2:1: A second document'],
    ['a tag', 'a: !!binary aGk=', 'file:1:4: '],
  ])('refuses %s', (_what, text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  test('reads back whatever it writes, which holds nothing that steers a terminal', () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.string(),
      fc.constantFrom('no', '007', '<<', '__proto__', '~', 'a\n\u202e', '\u001b[2J'),
    );
    fc.assert(
      fc.property(fc.dictionary(text, fc.oneof(text, fc.integer(), fc.array(text))), (value) => {
        const yaml = toYaml(value);
        expect(yaml.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
        expect(JSON.stringify(read(yaml))).toBe(JSON.stringify(value));
      }),
      runs(300),
    );
  });
});
