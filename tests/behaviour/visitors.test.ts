import { beforeAll, describe, expect, test } from '@jest/globals';
import { password, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { HttpClient } from './drivers/http-client.js';
import { drivers } from './drivers/index.js';
import { nextNotice, read, readTexts, refusal, useStage } from './stage.js';

const system = useSystem();

describe.each(drivers)('visitors and the pre-defined channels, through $name', (driver) => {
  const stage = useStage(system, driver);
  // Each gateway lets an address write ten times a minute.
  let url: string;
  beforeAll(async () => {
    ({ url } = await system.addGateway());
  });

  test('a visitor writes to the administrator on the visitor channel', async () => {
    const { id } = await driver.visit(url).send('How do we join?');
    const [message] = await read(stage.admin, 'visitor');
    expect(message).toMatchObject({ id, sender: 'visitor', channel: 'visitor' });
    expect(message.body.toString()).toBe('How do we join?');
  });

  test('a member writes to the administrator on the administration channel', async () => {
    const member = await stage.member('port');
    expect(await member.send('administration', 'We need a higher quota')).toMatchObject({
      status: 'published',
    });
    expect(await readTexts(stage.admin, 'administration')).toEqual(['We need a higher quota']);
  });

  test('only the administrator reads the pre-defined channels, and nobody changes them', async () => {
    const member = await stage.member('curious');
    await expect(member.send('visitor', 'posing')).rejects.toMatchObject(refusal('forbidden'));
    for (const channel of ['administration', 'visitor']) {
      expect(await member.channels.get(channel)).toMatchObject({ owner: 'admin', predefined: true });
      for (const attempt of [
        () => read(member, channel),
        () => member.subscriptions.ask(channel),
        () => stage.admin.subscriptions.set(channel, member.name),
        () => stage.admin.subscriptions.remove(channel, 'admin'),
        () => stage.admin.channels.update(channel, { owner: member.name }),
        () => stage.admin.channels.destroy(channel, { force: true }),
      ])
        await expect(attempt()).rejects.toMatchObject(refusal('forbidden'));
    }
  });

  test('a visitor asks to register, and can log in once the administrator approves', async () => {
    const name = unique('library');
    const { id } = await driver.visit(url).askToRegister({ name, password, note: 'We lend books' });
    const notice = await nextNotice(stage.admin, 'quayside.request.made', 'visitor');
    expect(notice).toMatchObject({ id, kind: 'registration', member: name, note: 'We lend books' });
    await expect(stage.logIn(name)).rejects.toMatchObject(refusal('unauthenticated'));
    await expect((await stage.member('user')).requests.approve(id)).rejects.toMatchObject(
      refusal('not_found'),
    );

    await stage.admin.requests.approve(id);
    expect(await (await stage.logIn(name)).members.get(name)).toMatchObject({ role: 'user' });
  });

  test('approving a registration without a password yields an invitation, and rejecting one yields no member', async () => {
    const visitor = driver.visit(url);
    const welcome = await visitor.askToRegister({ name: unique('museum') });
    const unwelcome = await visitor.askToRegister({ name: unique('stranger'), password });
    expect(await all(stage.admin.requests.list({ status: 'pending' }))).toEqual([welcome, unwelcome]);
    expect(await nextNotice(stage.admin, 'quayside.request.made', 'visitor')).toEqual(welcome);
    expect(await nextNotice(stage.admin, 'quayside.request.made', 'visitor')).toEqual(unwelcome);

    const { invitation } = await stage.admin.requests.approve(welcome.id);
    expect(await visitor.acceptInvitation(invitation!, password)).toMatchObject({ name: welcome.member });
    await stage.admin.requests.reject(unwelcome.id, 'Not an agency');
    await expect(stage.logIn(unwelcome.member)).rejects.toMatchObject(refusal('unauthenticated'));
  });

  test('a visitor may write ten times a minute, asking to register included', async () => {
    const gateway = await system.addGateway();
    const visitor = driver.visit(gateway.url);
    for (let count = 0; count < 10; count++) await visitor.send('hello');
    await expect(visitor.send('hello')).rejects.toMatchObject(refusal('rate_limited'));
    await expect(visitor.askToRegister({ name: unique('late') })).rejects.toMatchObject(
      refusal('rate_limited'),
    );
    expect(await readTexts(stage.admin, 'visitor', 10)).toEqual(Array(10).fill('hello'));
    await gateway.stop();
  });
});

test('without logging in, a visitor can do nothing else', async () => {
  const visitor = new HttpClient(system.url);
  for (const [method, path] of [
    ['POST', '/v1/channels/administration/messages'],
    ['POST', '/v1/members/admin/messages'],
    ['POST', '/v1/channels/visitor/receive'],
    ['POST', '/v1/attachments'],
    ['POST', '/v1/channels'],
    ['GET', '/v1/channels'],
    ['GET', '/v1/members'],
  ])
    await expect(visitor.call(method, path, [])).rejects.toMatchObject(refusal('unauthenticated'));
  await expect(visitor.logIn('visitor', '')).rejects.toMatchObject(refusal('unauthenticated'));
});
