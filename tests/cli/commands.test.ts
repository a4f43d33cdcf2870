import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { createWriteStream, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, jest, test } from '@jest/globals';
import { CommandWithIds } from '../../cli/terminal/command.js';
import { connect, generateKeys } from '../../sdk/index.js';
import { issue } from '../identity/authority.js';
import { ifInstalled } from '../support/installed.js';
import { password, unique, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { failure, jsonLines, main, Shell } from './shell.js';

jest.setTimeout(120_000);

const system = useSystem();
const steering = '\u001b[2J\u009b31m\u202e\rforged';
let owner, reader, admin: Shell, ownerShell: Shell, readerShell: Shell;

beforeAll(async () => {
  [owner, reader] = await Promise.all([system.member('owner'), system.member('reader')]);
  [admin, ownerShell, readerShell] = await Promise.all(
    ['admin', owner.member, reader.member].map((name) => Shell.as(system, name)),
  );
});

async function newChannel(right: 'read' | 'use' = 'read') {
  const name = unique('channel');
  await owner.channels.create({ name, allowUnread: true });
  await owner.subscriptions.set(name, reader.member, { right });
  return name;
}

const backlogOf = async (channel: string) =>
  (await reader.subscriptions.status(channel, reader.member)).backlog.messages;

describe('logging in', () => {
  test('keeps a token that only its owner can read, sends it to no other gateway, and ends it at logout', async () => {
    const shell = new Shell({});
    const login = `login ${owner.member} --url ${system.url}`;
    expect(await shell.pipe('wrong', login)).toMatchObject({ code: 3 });
    expect(await shell.pipe(`\ufeff${password}\r\n`, login)).toMatchObject({ code: 0 });
    const folder = join(shell.home, '.config/quayside/logins');
    const file = join(folder, readdirSync(folder)[0]);
    expect([folder, file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    const stored = readFileSync(file, 'utf8');
    expect(stored).not.toContain(password);
    expect(await shell.run(`whoami --url ${system.url}/other`)).toMatchObject(failure(3, 'not logged in'));

    await shell.pipe(password, `login ${reader.member}`);
    expect(await shell.json('whoami')).toMatchObject({ name: reader.member });
    await shell.ok(`logout --as ${owner.member}`);
    expect(await shell.json('logins')).toEqual([
      { member: reader.member, url: system.url, expiresAt: expect.any(String), current: true },
    ]);
    await expect(connect({ url: system.url, token: JSON.parse(stored).token })).rejects.toMatchObject({
      code: 'unauthenticated',
    });
  });

  test('a script gives a password or an API key in the environment, and a revoked key stops working', async () => {
    const withPassword = new Shell({
      QUAYSIDE_URL: system.url,
      QUAYSIDE_MEMBER: owner.member,
      QUAYSIDE_PASSWORD: password,
    });
    const withKey = new Shell({
      QUAYSIDE_URL: system.url,
      QUAYSIDE_TOKEN: await withPassword.ok('credentials issue-key billing'),
    });
    const [{ id }] = await withKey.json('credentials');
    await ownerShell.ok('credentials revoke', id);
    expect(await withKey.run('whoami')).toMatchObject({ code: 3 });
  });

  test('a key logs in, also as an alliance, and a new password revokes it', async () => {
    const member = await system.member('ally');
    const { name } = await member.alliances.found({ name: unique('alliance') });
    const { key } = await member.credentials.issueKey(member.member, { name: 'Script' });
    const shell = new Shell({ QUAYSIDE_URL: system.url });
    expect((await shell.pipe(key, `login --token --acting-as ${name}`)).stdout).toContain(`as ${name} `);
    const changing = (await Shell.as(system, member.member)).pipe(
      `${password}\na new password\n`,
      'password',
    );
    expect(await changing).toMatchObject({ code: 0 });
    expect(await shell.pipe(key, 'login --token')).toMatchObject(failure(3, 'revoked'));
  });

  test('a client certificate serves as the login, at a gateway that a private authority vouches for', async () => {
    const authority = issue();
    const [server, client] = [issue({ by: authority }), issue({ by: authority })];
    const file = (content: string) => ownerShell.write(unique('pem'), content);
    const { url } = await system.addGateway({
      QUAYSIDE_TLS_CERT: file(server.cert),
      QUAYSIDE_TLS_KEY: file(server.key),
      QUAYSIDE_TLS_CLIENT_CA: file(authority.cert),
    });
    const add = `credentials add-certificate office ${file(client.cert)}`;
    expect(await ownerShell.run(add)).toMatchObject(failure(2, '--key must be given'));
    await ownerShell.ok(add, '--key', file(client.key));
    const certified = {
      QUAYSIDE_URL: url,
      QUAYSIDE_CLIENT_CERT: file(client.cert),
      QUAYSIDE_CLIENT_KEY: file(client.key),
    };
    expect(await new Shell(certified).run('whoami')).toMatchObject(failure(6, 'QUAYSIDE_CA'));
    const trusting = new Shell({ ...certified, QUAYSIDE_CA: file(authority.cert) });
    expect(await trusting.json('whoami')).toMatchObject({ name: owner.member });
    await system.gateways.pop()!.stop();
  });
});

test('members, channels, rights, requests, resources and extensions are managed one by one', async () => {
  const name = unique('Município');
  expect(await admin.pipe(password, `members add ${name} --with-password`)).toMatchObject({ code: 0 });
  expect(await admin.json(`members quotas ${name} --channels 3 --storage-bytes none`)).toMatchObject({
    channels: 3,
  });
  const town = await Shell.as(system, name);
  expect(await town.json('channels create forms --moderation none --stall-after 2h')).toMatchObject({
    stallAfterSeconds: 7200,
    allowUnread: false,
  });
  await readerShell.ok('rights ask forms use');
  await town.ok('requests approve', (await town.json('requests'))[0].id);
  expect(await town.json(`rights grant forms ${reader.member} --max-attempts 3`)).toMatchObject({
    right: 'use',
    maxAttempts: 3,
  });
  expect(await town.run(`rights pause forms ${owner.member}`)).toMatchObject({ code: 4 });

  await town.ok('resources upload form', town.write('form.json', '{"required": ["name"]}'));
  await town.ok('extensions enable forms validation resources=[form]');
  expect(await town.run('extensions try forms {}')).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('/name'),
  });
  await town.ok('resources download form copy');
  expect(readFileSync(join(town.home, 'copy/form.json'), 'utf8')).toBe('{"required": ["name"]}');

  await town.ok('send forms {"name":"Sol"}');
  expect(await town.run('channels destroy forms')).toMatchObject(
    failure(5, '1 undelivered message; add --force'),
  );
  await town.ok('channels destroy forms --force');
  expect(await admin.json(`members role ${name} auditor --force`)).toMatchObject({ role: 'auditor' });
  await admin.ok(`members remove ${name} --force`);
  expect(await admin.json('members --search', name)).toEqual([]);
});

test('an administrator sees an unfinished transaction, and aborts it', async () => {
  const { id } = await owner.transactions.begin();
  expect(await admin.ok('transactions')).toMatch(new RegExp(`^${id} .* open `, 'm'));
  expect(await admin.ok('transactions abort', id)).toMatch(/^Status +aborted$/m);
});

test('withdraw tells from how many it could take a message back', async () => {
  const { id } = await owner.send(await newChannel(), 'Too soon');
  expect(await ownerShell.ok('withdraw', id)).toContain(
    `from 1 of 1 recipient.\n  ${reader.member}: withdrawn`,
  );
});

describe('failures', () => {
  test('have an exit code for each kind, and with --json are JSON on standard error', async () => {
    const stopped = await system.addGateway();
    await system.gateways.pop()!.stop();
    const outcomes = await Promise.all([
      readerShell.run('channels --colour'),
      readerShell.run('members add somebody'),
      readerShell.run('channels show nowhere --json'),
      admin.run('members add admin'),
      readerShell.run('members --url', stopped.url),
    ]);
    expect(outcomes.map(({ code, stdout }) => [code, stdout])).toEqual(
      [2, 3, 4, 5, 6].map((code) => [code, '']),
    );
    expect(JSON.parse(outcomes[2].stderr)).toMatchObject({ code: 'not_found' });
  });

  test('nothing is approved unless it is named, and an id that is not held is no success', async () => {
    const channel = await newChannel('use');
    const { id } = await reader.send(channel, 'one');
    expect(await ownerShell.run('held approve', channel)).toMatchObject({ code: 2 });
    expect(await ownerShell.run('held approve', channel, `-${'a'.repeat(21)}.0`)).toMatchObject({ code: 4 });
    expect(await ownerShell.json(`held reject ${channel} --all --reason late`)).toEqual({ count: 1 });
    expect(await reader.track(id)).toMatchObject({ status: 'rejected', reason: 'late' });
  });

  test('an id that starts with a dash is an argument, wherever it stands', () => {
    const ids = [`-${'a'.repeat(21)}.0`, `${'b'.repeat(22)}.1`, `--${'c'.repeat(20)}.kabc`];
    const action = jest.fn();
    const program = new CommandWithIds().option('--json');
    program.command('held').command('reject <ids...>').option('--reason <text>').action(action);
    program.parse(['held', 'reject', ids[0], '--reason', ids[0], ids[1], '--json', ids[2]], { from: 'user' });
    expect(action.mock.calls[0].slice(0, 2)).toEqual([ids, { reason: ids[0] }]);
  });
});

test("members' text cannot steer the terminal, and JSON gives it back unchanged", async () => {
  const channel = await newChannel('use');
  await owner.channels.update(channel, { description: `${steering}\nnext` });
  const { id } = await reader.send(channel, `${steering}\nId  forged`, {
    type: steering,
    headers: { note: steering },
    attachments: [{ name: `../../${steering}`, data: 'x' }],
  });
  const texts = await Promise.all(
    [
      `channels --search ${channel}`,
      `held ${channel}`,
      `held show ${channel} ${id} --save in`,
      `track ${id}`,
      `tail ${channel} --wait 0`,
      'export',
      `held ${channel} --json`,
    ].map((command) => ownerShell.ok(command)),
  );
  for (const text of texts) {
    expect(text).toContain('forged');
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(text).not.toMatch(/^(Id +forged|next)/m);
  }
  expect(JSON.parse(texts.at(-1)!)).toMatchObject([{ type: steering }]);
  expect(readdirSync(join(ownerShell.home, 'in', id))).toHaveLength(2);
});

describe('send', () => {
  test('takes bytes as they are, attaches files, and publishes once for one key', async () => {
    const channel = await newChannel();
    const [body, scan] = [Buffer.from('café', 'latin1'), randomBytes(3_000_000)];
    const command = `send ${channel} --json --idempotency-key k -H a=b=c --attach ${ownerShell.write('scan.pdf', scan)}`;
    const first = await ownerShell.pipe(body, command);
    expect(JSON.parse((await ownerShell.pipe(body, command)).stdout).id).toBe(JSON.parse(first.stdout).id);

    expect(await readerShell.run(`tail ${channel} --consume --count 1`)).toMatchObject(
      failure(2, 'Add --save'),
    );
    expect(await backlogOf(channel)).toBe(1);
    const message = await readerShell.json(`tail ${channel} --consume --count 1 --save in`);
    expect(message).toMatchObject({
      bodyBase64: body.toString('base64'),
      headers: { a: 'b=c' },
      attachments: [{ contentType: 'application/pdf' }],
    });
    expect(readFileSync(join(readerShell.home, message.savedIn, '0-scan.pdf')).equals(scan)).toBe(true);
    expect(await backlogOf(channel)).toBe(0);
  });

  test('refuses a missing file, an empty pipe and too large a body', async () => {
    const channel = await newChannel();
    expect(await ownerShell.run(`send ${channel} text --attach absent.pdf`)).toMatchObject(
      failure(2, 'absent.pdf cannot be read'),
    );
    expect(await ownerShell.run(`send ${channel}`)).toMatchObject(failure(2, 'empty'));
    expect(await ownerShell.pipe(Buffer.alloc(9 * 1024 * 1024), `send ${channel}`)).toMatchObject(
      failure(2, '--attach'),
    );
    expect(await backlogOf(channel)).toBe(0);
  });

  test('prints the reply to a request', async () => {
    const channel = await newChannel();
    const provider = await reader.serve(channel, (request) => ({ twice: 2 * request.json().number }));
    const reply = await eventually(() => ownerShell.json(`send ${channel} {"number":21} --await-reply 30s`));
    expect(reply).toMatchObject({ sender: reader.member, body: '{"twice":42}' });
    await provider.close();
  });

  test('encrypts for a reader, whose tail leaves the message alone until it has the key', async () => {
    const channel = await newChannel();
    const keys = await generateKeys();
    await reader.keys.register(keys);
    await ownerShell.ok(`send ${channel} confidential --encrypt`);
    expect(await readerShell.run(`tail ${channel} --consume --count 1`)).toMatchObject(failure(1, '--keys'));
    readerShell.write('keys.json', JSON.stringify(keys));
    expect(await readerShell.json(`tail ${channel} --consume --count 1 --keys keys.json`)).toMatchObject({
      body: 'confidential',
      encrypted: true,
    });
  });
});

describe('tail', () => {
  test.each([false, true])(
    'follows a channel until Ctrl-C, and takes nothing (history: %s)',
    async (hasHistory) => {
      const channel = await newChannel();
      if (hasHistory) await owner.extensions.enable(channel, 'history');
      const send = (body: string) => owner.send(channel, body);
      const sent = [await send('one'), await send('two'), await send('three')];
      const run = readerShell.start(`tail ${channel} --last 2 --json`);
      await eventually(() => expect(run.stdout).toContain(sent[2].id), 60_000);
      sent.push(await send('four'), await send('five'));
      await eventually(() => expect(run.stdout).toContain(sent[4].id));
      run.child.kill('SIGINT');

      const { code, stdout } = await run.ended;
      expect([code, jsonLines(stdout).map(({ id }) => id)]).toEqual([0, sent.slice(1).map(({ id }) => id)]);
      expect(jsonLines(stdout)[0].body).toBe(hasHistory ? 'two' : undefined);
      expect(await backlogOf(channel)).toBe(5);
      expect((await owner.track(sent[0].id)).recipients).toMatchObject([{ status: 'pending' }]);
    },
  );

  test('with --consume acknowledges as many as were asked for, and none that a closed pipe did not take', async () => {
    const channel = await newChannel();
    for (const body of ['one', 'two', 'three']) await owner.send(channel, body);
    const closed = readerShell.start(`tail ${channel} --consume`);
    closed.child.stdout.destroy();
    expect(await closed.ended).toMatchObject({ code: 141, stderr: '' });
    expect(jsonLines(await readerShell.ok(`tail ${channel} --consume --count 2 --json`))).toMatchObject([
      { body: 'one' },
      { body: 'two' },
    ]);
    expect(await backlogOf(channel)).toBe(1);
  });
});

ifInstalled('/usr/bin/python3')('at a terminal', () => {
  const inTerminal = (shell: Shell, ...args: string[]) =>
    shell.spawn('/usr/bin/python3', [
      '-c',
      'import pty, sys; pty.spawn(sys.argv[1:])',
      process.execPath,
      main,
      ...args,
    ]);

  test('a password is asked for, and not shown', async () => {
    const run = inTerminal(new Shell({}), 'login', owner.member, '--url', system.url);
    await eventually(() => expect(run.stdout.replace(/\s/g, '')).toContain('Passwordof'), 60_000);
    run.child.stdin.write(`${password}\r`);
    const { stdout } = await run.ended;
    expect(stdout).toContain('Logged in');
    expect(stdout).not.toContain('for tests');
  });

  test('a slow upload shows its progress', async () => {
    const pipe = join(ownerShell.home, 'slow.bin');
    execFileSync('mkfifo', [pipe]);
    const run = inTerminal(ownerShell, 'send', await newChannel(), 'text', '--attach', pipe);
    const source = createWriteStream(pipe);
    await eventually(() => {
      source.write(Buffer.alloc(1024));
      expect(run.stdout).toMatch(/\d KiB +slow\.bin/);
    }, 60_000);
    source.end();
    expect((await run.ended).stdout).toContain('is published to 1 reader');
  });
});

test('a client command loads nothing of the server', async () => {
  const hooks = `import { writeSync } from 'node:fs';
    export function load(url, context, next) { writeSync(2, url + '\\n'); return next(url, context); }`;
  ownerShell.write('hooks.mjs', hooks);
  ownerShell.write(
    'trace.mjs',
    `import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);`,
  );
  const { code, stderr } = await ownerShell.spawn(process.execPath, [
    '--import',
    './trace.mjs',
    main,
    'members',
  ]).ended;
  expect([code, stderr]).toEqual([0, expect.stringContaining('/node_modules/commander/')]);
  expect(stderr).not.toMatch(
    /\/dist\/(broker|admin-service|platform)\/|\/node_modules\/(pg|typeorm|typebox|amqplib|express|yaml|ws)\//,
  );
});
