import { beforeAll, describe, expect, test } from '@jest/globals';
import { HttpClient } from '../behaviour/drivers/http-client.js';
import { password, useSystem } from '../support/system.js';
import { collect, numbers, scene, untilEqual, useConnections } from './scene.js';

const connect = useConnections();
const system = useSystem();
const newPassword = 'a brand new password';

async function tokenOf(member: string) {
  return (await new HttpClient(system.url).logIn(member, password)).token!;
}

describe('with a password, the SDK', () => {
  test.concurrent('logs in again by itself when its session has ended', async () => {
    const { owner, reader, channel, sendAll } = await scene(system);
    const seen = await collect(reader, channel);
    await sendAll(['before']);
    // Setting the same password again ends every session of a member.
    for (const { member } of [owner, reader])
      await (await system.connect(member)).changePassword(password, password);
    expect(await owner.channels.get(channel)).toMatchObject({ name: channel });
    await sendAll(['after']);
    await untilEqual(seen, ['before', 'after']);
  });

  test.concurrent('goes on through its own password change, losing and repeating no send', async () => {
    const { owner, reader, channel } = await scene(system);
    const seen = await collect(reader, channel);
    let isChanged = false;
    const changing = owner.changePassword(password, newPassword).finally(() => (isChanged = true));
    let count = 0;
    while (!isChanged) await owner.send(channel, count++);
    await changing;
    await owner.send(channel, count++);
    await untilEqual(seen, numbers(count).map(String));
  });
});

describe('with only a token, the SDK', () => {
  test.concurrent('acts as its member, and leaves the session open on close but not on logOut', async () => {
    const { owner, channel } = await scene(system);
    const given = { url: system.url, token: await tokenOf(owner.member) };
    const first = await connect(given);
    expect(first.member).toBe(owner.member);
    expect(await first.send(channel, 'hello')).toMatchObject({ status: 'published' });
    await first.close();
    await (await connect(given)).logOut();
    await expect(connect(given)).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  test.concurrent('goes on with the new password after changing it', async () => {
    const { owner, channel } = await scene(system);
    const gateway = await connect({ url: system.url, token: await tokenOf(owner.member) });
    await gateway.changePassword(password, newPassword);
    expect(await gateway.send(channel, 'hello')).toMatchObject({ status: 'published' });
  });
});

describe('open sockets end on every gateway', () => {
  beforeAll(() => system.addGateway());

  test.concurrent.each([
    ['logging out', (http: HttpClient) => http.call('DELETE', '/v1/sessions/current', [204])],
    [
      'a password change',
      (http: HttpClient, member: string) =>
        http.call('PUT', `/v1/members/${member}/password`, [204], {
          json: { currentPassword: password, password: newPassword },
        }),
    ],
    ['unregistering', (_http: HttpClient, member: string) => system.admin.members.unregister(member)],
  ])('on %s', async (_name, end) => {
    const { reader, channel, sendAll } = await scene(system, { allowUnread: true });
    const token = await tokenOf(reader.member);
    const sockets = await Promise.all(system.gateways.map(({ url }) => connect({ url, token })));
    const seen = await Promise.all(sockets.map((socket) => collect(socket, channel)));
    await end(new HttpClient(system.url, token), reader.member);

    const ended = { code: 'unauthenticated' };
    const attempts = sockets.map((socket) => socket.send('administration', 'late').catch((error) => error));
    await sendAll(['secret']);
    expect(await Promise.all(attempts)).toMatchObject([ended, ended]);
    expect(await Promise.all(sockets.map(({ closed }) => closed))).toMatchObject([ended, ended]);
    expect(seen).toEqual([[], []]);
  });
});
