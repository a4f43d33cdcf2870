import { describe, expect, test } from '@jest/globals';
import { freshEnvironment, password, System, unique, useSystem } from '../support/system.js';
import { all } from '../support/waiting.js';
import { HttpClient } from './drivers/http-client.js';
import { drivers } from './drivers/index.js';
import { readTexts, refusal, sendEach, useStage } from './stage.js';

const system = useSystem();
const newPassword = 'a brand new password';

describe.each(drivers)('sessions, through $name', (driver) => {
  const stage = useStage(system, driver);

  test.concurrent(
    'logging in takes the right name and password, and does not say which was wrong',
    async () => {
      const { name } = await stage.member('health');
      const failure = { code: 'unauthenticated', message: 'The name or password is wrong' };
      await expect(stage.logIn(name, 'not the password')).rejects.toMatchObject(failure);
      await expect(stage.logIn(unique('nobody'))).rejects.toMatchObject(failure);
      expect(await (await stage.logIn(name)).members.get(name)).toMatchObject({ name });
    },
  );

  test.concurrent('logging out ends that session and no other', async () => {
    const leaving = await stage.member('health');
    const staying = await stage.logIn(leaving.name);
    await leaving.logOut();
    await expect(leaving.policy.get()).rejects.toMatchObject({
      code: expect.stringMatching(/^(unauthenticated|closed)$/),
    });
    const sessions = 'SELECT FROM sessions JOIN members ON id = member_id WHERE name = $1';
    expect(await system.query(sessions, [leaving.name])).toHaveLength(1);
    expect(await staying.send('administration', 'still here')).toMatchObject({ status: 'published' });
  });

  test.concurrent('a password change needs the current password, and ends the other sessions', async () => {
    const member = await stage.member('health');
    const other = await stage.logIn(member.name);
    await expect(member.changePassword('a wrong guess', newPassword)).rejects.toMatchObject(
      refusal('forbidden'),
    );
    await other.policy.get();

    await member.changePassword(password, newPassword);
    await expect(other.policy.get()).rejects.toMatchObject(refusal('unauthenticated'));
    await expect(stage.logIn(member.name)).rejects.toMatchObject(refusal('unauthenticated'));
    await stage.logIn(member.name, newPassword);
    expect(await member.send('administration', 'changed')).toMatchObject({ status: 'published' });
  });

  test.concurrent('a restarted member gets its channels, rights and backlog back', async () => {
    const { owner, channel, reader } = await stage.channelWithReader({}, { right: 'use' });
    const own = unique('own');
    await reader.channels.create({ name: own });
    await sendEach(owner, channel, ['read', 'unread']);
    expect(await readTexts(reader, channel)).toEqual(['read']);
    await reader.logOut();
    await owner.send(channel, 'while away');

    const restarted = await stage.logIn(reader.name);
    expect(await all(restarted.channels.list({ owner: reader.name }))).toMatchObject([{ name: own }]);
    expect(await all(restarted.subscriptions.ofMember(reader.name))).toContainEqual(
      expect.objectContaining({ channel, right: 'use' }),
    );
    expect(await readTexts(restarted, channel, 2)).toEqual(['unread', 'while away']);
  });

  test.concurrent('failed logins are throttled, and the right password still gets in', async () => {
    const { name } = await stage.member('besieged');
    for (let guess = 0; guess < 5; guess++)
      await expect(stage.logIn(name, `guess ${guess}`)).rejects.toMatchObject(refusal('unauthenticated'));
    await expect(stage.logIn(name, 'guess 5')).rejects.toMatchObject(refusal('rate_limited'));
    expect((await stage.logIn(name)).name).toBe(name);
  });
});

describe('credentials', () => {
  test('passwords are stored as argon2id, and tokens and invitations only as hashes', async () => {
    const { name } = await system.admin.members.register({ name: unique('health'), password });
    const { invitation } = await system.admin.members.invite(name);
    const { token } = await new HttpClient(system.url).logIn(name, password);
    const rows = await system.query('SELECT * FROM members JOIN sessions ON id = member_id WHERE name = $1', [
      name,
    ]);
    expect(rows).toMatchObject([{ password_hash: expect.stringMatching(/^\$argon2id\$/) }]);
    for (const secret of [password, token, invitation]) expect(JSON.stringify(rows)).not.toContain(secret);
    await expect(
      new HttpClient(system.url, rows[0].token_hash).call('GET', '/v1/policy', [200]),
    ).rejects.toMatchObject(refusal('unauthenticated'));
  });

  test('a flood of guesses from one address does not keep a member out at another', async () => {
    const { name } = await system.admin.members.register({ name: unique('besieged'), password });
    const gateway = await system.addGateway({ QUAYSIDE_TRUSTED_PROXIES: '127.0.0.1' });
    const logIn = (address: string, given: string) =>
      new HttpClient(gateway.url).call('POST', '/v1/sessions', [201], {
        json: { name, password: given },
        headers: { 'x-forwarded-for': address },
      });
    const guesses = Array.from({ length: 20 }, () => logIn('192.0.2.1', 'a guess').catch(({ code }) => code));
    await Promise.all(guesses.slice(0, 6));
    expect(await logIn('192.0.2.2', password)).toHaveProperty('token');
    expect((await Promise.all(guesses)).filter((code) => code === 'rate_limited')).toHaveLength(15);
  });

  test('there is no default password: a new installation does not start without one', async () => {
    const environment = { ...(await freshEnvironment()), QUAYSIDE_ADMIN_PASSWORD: '' };
    await expect(new System().start(environment)).rejects.toThrow('QUAYSIDE_ADMIN_PASSWORD is not set');
  });
});
