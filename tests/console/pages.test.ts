import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, jest, test } from '@jest/globals';
import type { Gateway } from '../../sdk/index.js';
import { HttpClient } from '../http/client.js';
import { answer, useEndpoints } from '../support/endpoint.js';
import { password, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { enter, ifChromium, press, type Seat, see, useBrowser } from './seat.js';

const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';

jest.setTimeout(120_000);

ifChromium('the console', () => {
  const system = useSystem();
  const startEndpoint = useEndpoints();
  const takeSeat = useBrowser(system);
  let owner: Gateway,
    sender: Gateway,
    desk: Seat,
    phone: Seat,
    publishedId: string,
    flawsOfEntrance: string[];

  async function moderated(name: string) {
    await owner.channels.create({ name, description: markup });
    await owner.subscriptions.set(name, owner.member, { right: 'read' });
    await owner.subscriptions.set(name, sender.member, { right: 'write' });
    return `/moderation?channel=${encodeURIComponent(name)}`;
  }

  beforeAll(async () => {
    [owner, sender] = await Promise.all([system.member("Município d'Évora"), system.member('sender')]);
    await moderated('permits');
    await owner.resources.upload('permit', { entry: 'a.json', files: { 'a.json': '{"type": "object"}' } });
    await owner.extensions.enable('permits', 'audit');
    await owner.extensions.enable('permits', 'process', {
      steps: { one: { type: 'one' }, two: { type: 'two' } },
      pattern: 'one, two',
    });
    publishedId = (await sender.send('permits', { site: 17 }, { type: 'one', correlationId: 'P-1' })).id;
    await owner.held.approve('permits', publishedId);
    for await (const message of owner.messages('permits')) {
      await message.reject('There is no such site');
      break;
    }
    await sender.send(
      'permits',
      { site: 18 },
      { attachments: [{ name: 'plan.txt', contentType: 'text/plain', data: 'Plan' }] },
    );
    await sender.subscriptions.ask('permits', { right: 'use', note: markup });
    desk = await (await takeSeat()).logIn(owner.member);
    phone = await takeSeat({ viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
    flawsOfEntrance = await phone.flaws();
    await phone.logIn('admin');
  });

  test('has no flaw on any page, for an owner on a wide screen and an administrator on a narrow, dark one', async () => {
    const flaws = [...flawsOfEntrance];
    const member = encodeURIComponent(owner.member);
    const pages = {
      '/': '1 dead letter of',
      '/messages': 'P-1',
      [`/messages/${publishedId}`]: 'There is no such site',
      '/moderation': 'plan.txt',
      '/requests': markup,
      '/dead-letters': 'There is no such site',
      '/cases': 'from anyone',
      '/channels': markup,
      '/channels/permits': 'As a table',
      '/channels/permits?tab=Extensions': 'Enforces the order',
      '/channels/permits/extensions/process': 'Settings',
      [`/channels/permits/subscriptions/${member}`]: 'Nothing is waiting',
      '/members': sender.member,
      [`/members/${member}`]: 'As a table',
      '/flows': 'As a table',
      '/resources': 'json-schema',
      '/send': 'Nothing is sent yet',
      '/audit': /succeeded|permits/,
      '/reference': '/v1/sessions/current',
    };
    async function inspect(seat: Seat) {
      for (const [address, text] of Object.entries(pages)) {
        await seat.open(address);
        await see(seat.main, text);
        if (address === '/reference') {
          await enter(seat.main, { 'Search operations': 'dry-run' });
          await seat.main.getByText('/v1/sessions/current').first().waitFor({ state: 'detached' });
          await seat.main.locator('summary').first().click();
          await see(seat.main, 'A chain to try');
        }
        expect(await seat.main.getByRole('alert').allTextContents()).toEqual([]);
        flaws.push(...(await seat.flaws()));
      }
      await seat.open('/channels');
      await press(seat.main, 'New channel');
      flaws.push(...(await seat.flaws()));
      await seat.page.keyboard.press('Escape');
    }
    await Promise.all([inspect(desk), inspect(phone)]);
    expect(flaws).toEqual([]);

    await desk.main.evaluate((main) => main.append(document.createElement('input')));
    expect(await desk.flaws()).toEqual(['#/channels label: <input>']);
    await desk.page.reload();
    await see(desk.main, 'permits');
  });

  test('shows bodies as text, laid out but unaltered, and only downloads attachments', async () => {
    const address = await moderated('Anträge @ Hafen');
    const attachments = [{ name: 'page.html', contentType: 'text/html', data: markup }];
    const bodies: [string | Buffer, string, string][] = [
      [markup, 'text/html', markup],
      [
        '{"n":12345678901234567890,"n":[],"to":"\u202eab"}',
        'application/json',
        '{\n  "n": 12345678901234567890,\n  "n": [],\n  "to": "⟨U+202E⟩ab"\n}',
      ],
      [
        '<a b="x>y"><c>1 &amp; 2</c><d/><!-- e --></a>',
        'application/xml',
        '<a b="x>y">\n  <c>1 &amp; 2</c>\n  <d/>\n  <!-- e -->\n</a>',
      ],
      [Buffer.from('Café', 'latin1'), 'text/plain; charset=ISO-8859-1', 'Café'],
    ];
    for (const [body, contentType] of bodies)
      await sender.send('Anträge @ Hafen', body, {
        contentType,
        type: markup,
        headers: { note: markup },
        attachments,
      });

    await desk.open(address);
    for (const [, contentType, shown] of bodies) {
      await see(desk.main.locator('.body'), contentType);
      expect(await desk.main.locator('pre').textContent()).toBe(shown);
      expect(await desk.main.locator('img, script').count()).toBe(0);
      await desk.page.keyboard.press('j');
    }
    expect(await desk.download('Download page.html')).toEqual({
      name: 'page.html',
      bytes: Buffer.from(markup),
    });
    expect(await desk.page.title()).toBe('Moderation · Quayside');
  });

  test('is served under a policy by which no text can become markup', async () => {
    const { page } = await takeSeat();
    page.removeAllListeners('console');
    const policy = (await fetch(system.url)).headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none';script-src 'self';style-src 'self'");
    await expect(page.evaluate(() => (document.body.innerHTML = '<b>bold</b>'))).rejects.toThrow(
      /TrustedHTML/,
    );
    const missing = await fetch(`${system.url}/assets/missing.js`);
    expect([missing.status, (await missing.json()).code]).toEqual([404, 'not_found']);
    await page.close();
  });

  test('lets a deputy decide just the messages that it has selected, and an administrator none', async () => {
    const address = await moderated('bulk');
    const deputy = await system.member('deputy');
    for (const correlationId of ['B-1', 'B-2', 'B-3'])
      await sender.send('bulk', 'Confidential', { correlationId });
    await desk.open('/channels/bulk?tab=Deputies');
    await desk.act('Appoint a deputy', { Member: deputy.member });

    await phone.open(address);
    await see(phone.main, 'and its deputies read and decide');
    expect(await phone.main.textContent()).not.toMatch(/Confidential|Approve/);

    const seat = await (await takeSeat()).logIn(deputy.member);
    await seat.main.getByText('3 messages awaiting a decision on bulk').click();
    await see(seat.main, 'Confidential');
    for (const key of 'xjxa') await seat.page.keyboard.press(key);
    await see(seat.page, 'Approved 2 messages');
    expect((await all(owner.held.list('bulk'))).map(({ correlationId }) => correlationId)).toEqual(['B-3']);
    await seat.page.close();
  });

  test('discards a backlog only once that has been agreed to', async () => {
    await owner.channels.create({ name: 'doomed' });
    await owner.subscriptions.set('doomed', sender.member, { right: 'read' });
    await owner.send('doomed', 'Unread');
    await desk.open('/channels/doomed?tab=Settings');
    await press(desk.main, 'Destroy');
    await press(desk.dialog, 'Destroy');
    await see(desk.dialog, 'Messages would be discarded');
    await desk.answer({ 'Discard 1 undelivered message, and tell their senders': true });
    await expect(owner.channels.get('doomed')).rejects.toMatchObject({ code: 'not_found' });
  });

  test("changes an extension's settings, and removes what was emptied", async () => {
    await moderated('paced');
    await owner.extensions.enable('paced', 'scheduling', {
      maxPriority: 3,
      maxDelayDays: 2,
      priorities: { a: 1, b: 2 },
    });
    await desk.open('/channels/paced/extensions/scheduling');
    await enter(desk.main, { 'Max priority': '', 'Messages per second': '0.05' });
    await press(desk.main, 'Remove Priorities 1');
    await press(desk.main, 'Save');
    await see(desk.page, 'scheduling is in force');
    const [{ settings }] = await all(owner.extensions.list('paced'));
    expect(settings).toEqual({ messagesPerSecond: 0.05, maxDelayDays: 2, priorities: { b: 2 } });
  });

  test('uploads the folder of a schema byte for byte', async () => {
    const schema = (inside: string) =>
      `<schema xmlns="http://www.w3.org/2001/XMLSchema">\r\n${inside}</schema>`;
    const files = {
      'main.xsd': Buffer.from(`\ufeff${schema('<include schemaLocation="parts/street.xsd"/>')}`),
      'parts/street.xsd': Buffer.from(`\ufeff${schema('<element name="Straße" type="string"/>')}`, 'utf16le'),
    };
    await desk.open('/resources');
    const folder = mkdtempSync(join(tmpdir(), 'quayside-schema-'));
    mkdirSync(join(folder, 'parts'));
    for (const [path, content] of Object.entries(files)) writeFileSync(join(folder, path), content);
    await desk.main.getByLabel('Or a folder').setInputFiles(folder);
    await enter(desk.main, { Name: 'street', Entry: 'main.xsd' });
    await press(desk.main, 'Upload');
    await see(desk.page, 'Version 1 of street is compiled').finally(() =>
      rmSync(folder, { recursive: true }),
    );
    expect((await owner.resources.download('street', 1)).files).toEqual(files);
  });

  test('issues and revokes an API key', async () => {
    await desk.open(`/members/${encodeURIComponent(owner.member)}?tab=Credentials`);
    await desk.act('New API key', { Name: 'billing' });
    const headers = { authorization: `Bearer ${await desk.secret()}` };
    const statusWithKey = async () => (await fetch(`${system.url}/v1/sessions/current`, { headers })).status;
    expect(await statusWithKey()).toBe(200);
    await desk.act('Revoke');
    expect(await statusWithKey()).toBe(401);
  });

  test('sets a webhook, shows that it has stopped after a 410, and resumes it', async () => {
    const endpoint = await startEndpoint((call, index) => answer(call, index === 0 ? 410 : 204));
    await moderated('hooked');
    await owner.channels.update('hooked', { moderation: 'none' });
    await desk.open(`/channels/hooked/subscriptions/${encodeURIComponent(owner.member)}`);
    await desk.act('Set a webhook', { URL: endpoint.url });
    expect(await desk.secret()).toMatch(/^whsec_/);
    await sender.send('hooked', 'Hello');
    await endpoint.call(1);
    await desk.page.reload();
    await see(desk.card('Webhook'), 'stopped');
    await desk.act('Resume', {}, desk.card('Webhook'));
    expect(String((await endpoint.call(2)).body)).toBe('Hello');
  });

  test("changes a webhook without its login's password, and removes its token", async () => {
    const client = await new HttpClient(system.url).as(owner.member, password);
    const login = { username: 'office', password, scheme: 'username-token' };
    await client.call('PUT', '/v1/channels/hooked/webhook', {
      json: { format: 'soap', bearerToken: 'old', login },
    });
    await desk.page.reload();
    await see(desk.card('Webhook'), 'soap');
    await desk.act('Change', { 'Remove bearer token': true });
    expect((await client.call('GET', '/v1/channels/hooked/webhook')).json).toMatchObject({
      hasBearerToken: false,
      login: { username: 'office' },
    });
  });

  test('sends a content type as it was typed', async () => {
    const contentType = 'application/soap+xml; action="urn:Permit"';
    await desk.open(`/send?channel=@${sender.member}`);
    await enter(desk.main, { 'Content type': contentType, Body: 'Évora' });
    await press(desk.main, 'Send');
    for await (const message of sender.messages(sender.mailbox)) {
      await message.acknowledge();
      if (message.sender !== owner.member) continue;
      expect([message.contentType, message.text()]).toEqual([contentType, 'Évora']);
      break;
    }
  });

  test("lets an administrator change a member's quotas, and hand a channel over", async () => {
    const { quotas } = await system.admin.policy.get();
    await phone.open(`/members/${sender.member}?tab=Account`);
    await phone.act('Change quotas', { Channels: '3' });
    expect((await sender.members.get(sender.member)).quotas).toEqual({ ...quotas, channels: 3 });
    await phone.main.getByText('3', { exact: true }).waitFor();
    await phone.act('Change quotas', { Channels: '' });
    expect((await sender.members.get(sender.member)).quotas).toEqual(quotas);

    await owner.channels.create({ name: 'inherited' });
    await phone.open('/channels/inherited?tab=Settings');
    await phone.act('Hand over', { Owner: sender.member });
    await see(phone.main, sender.member);
    expect((await sender.channels.get('inherited')).owner).toBe(sender.member);
  });

  test('shows an administrator a transaction in doubt, and aborts it', async () => {
    const client = await new HttpClient(system.url).as(sender.member, password);
    const { id } = (await client.call('POST', '/v1/transactions', { json: { members: [owner.member] } }))
      .json;
    const voter = await new HttpClient(system.url).as(owner.member, password);
    await voter.call('POST', `/v1/transactions/${id}/prepare`, { json: {} });
    await phone.open('/');
    await phone.act('Abort', {}, phone.row(id));
    expect((await client.call('GET', `/v1/transactions/${id}`)).json.status).toBe('aborted');
  });

  test('offers an auditor nothing to change, and asks for a login once its session has ended', async () => {
    await system.admin.members.register({ name: 'auditor', password, role: 'auditor' });
    const seat = await (await takeSeat()).logIn('auditor');
    for (const address of [
      '/members',
      '/channels',
      '/requests',
      '/dead-letters',
      '/channels/permits?tab=Settings',
    ]) {
      await seat.open(address);
      const buttons = await seat.main.getByRole('button').allTextContents();
      expect(buttons.join()).not.toMatch(/Register|New|Approve|Redrive|Discard|Destroy|Hand over/);
    }
    await see(seat.main, 'Stall after');
    await system.admin.members.unregister('auditor');
    await seat.page.getByText('Audit log').dispatchEvent('click');
    await seat.page.getByRole('heading', { name: 'Log in' }).waitFor();
    await seat.page.close();
  });

  test('says when the gateway cannot be reached, and recovers', async () => {
    await desk.page.context().setOffline(true);
    await desk.open('/members');
    await see(desk.main, 'The gateway cannot be reached');
    await desk.page.context().setOffline(false);
    await press(desk.main, 'Try again');
    await see(desk.main, sender.member);
  });

  test('draws only a page of 10,000 members, and finds any of them', async () => {
    await system.query(`
      WITH raised AS (UPDATE registry SET version = version + 1 RETURNING version),
      added AS (INSERT INTO members (name, key, role, quotas, version, created_at)
        SELECT 'school-' || n, 'school-' || n, 'user', '{}', version, now() FROM raised, generate_series(1, 10000) AS n
        RETURNING id, version)
      INSERT INTO subscriptions (channel_id, member_id, "right", moderation, paused, version, created_at)
      SELECT channels.id, added.id, 'write', 'owner', false, added.version, now() FROM added, channels WHERE key = 'bulk'`);
    await desk.open('/channels/bulk');
    await see(
      desk.main.getByRole('group', { name: 'Senders, channels and readers' }).locator('text'),
      '9,994 more',
    );
    await desk.open('/members');
    expect(await desk.main.getByRole('row').count()).toBe(51);
    await press(desk.main, 'Next');
    await see(desk.main, 'school-60');
    await enter(desk.main, { 'Search members': 'SCHOOL-9876' });
    await see(desk.main, 'school-9876');
    await eventually(async () => expect(await desk.main.getByRole('row').count()).toBe(2));
  });
});
