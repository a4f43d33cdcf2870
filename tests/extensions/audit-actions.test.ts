import { expect, test } from '@jest/globals';
import pg from 'pg';
import { useScenes } from '../faults/scene.js';
import { HttpClient } from '../http/client.js';
import { password, unique, useSystem } from '../support/system.js';
import { all, eventually } from '../support/waiting.js';
import { linesOf, verifyLines } from './kept-channel.js';

const system = useSystem();
const startScene = useScenes();
const actions = (search: object) => all(system.admin.audit.actions(search));

test('logins and changes are recorded, failed and refused ones too, and message traffic is not', async () => {
  const [owner, reader] = [await system.member('owner'), await system.member('reader')];
  const channel = unique('channel');
  await owner.channels.create({ name: channel });
  await owner.subscriptions.set(channel, reader.member, { right: 'use' });
  await owner.extensions.dryRun(channel, { body: 'a sample' });
  const client = await new HttpClient(system.url).as(owner.member, password);
  await client.call('POST', `/v1/channels/${channel}/messages`, { body: 'traffic' });
  await client.call('POST', '/v1/mailbox/receive');
  await client.call('DELETE', `/v1/channels/${channel}`);
  await client.call('POST', '/v1/members', { json: { name: 'accomplice' } });
  await client.call('PUT', `/v1/channels/${channel}`, { body: '{' });
  await client.call('POST', '/v1/sessions', { json: { name: owner.member, password: 'a guess' } });

  expect(await actions({ member: owner.member })).toMatchObject([
    { action: 'logIn', outcome: 'succeeded', address: '127.0.0.1' },
    { action: 'createChannel', channel, outcome: 'succeeded' },
    { action: 'changeSubscription', params: { member: reader.member }, input: { right: 'use' } },
    { action: 'logIn' },
    { action: 'destroyChannel', outcome: 'failed', code: 'undelivered_messages' },
    { action: 'registerMember', outcome: 'failed', code: 'forbidden' },
    { action: 'changeChannel', outcome: 'failed', code: 'invalid_request' },
    { action: 'logIn', outcome: 'failed', code: 'unauthenticated' },
  ]);
  expect(await actions({ channel, outcome: 'failed' })).toHaveLength(2);
  await expect(all(owner.audit.actions())).rejects.toMatchObject({ code: 'forbidden' });
  await expect(owner.audit.exportActions()).rejects.toMatchObject({ code: 'forbidden' });
  expect(await actions({ action: 'exportActions' })).toMatchObject([
    { member: owner.member, outcome: 'failed' },
  ]);
});

test('no password, token, invitation or content gets into the trail', async () => {
  const stranger = new HttpClient(system.url);
  const { invitation } = await system.admin.members.register({ name: 'invited' });
  await stranger.call('POST', '/v1/invitations/accept', { json: { invitation, password } });
  await stranger.call('POST', '/v1/sessions', { json: { name: password, password } });
  const member = await stranger.as('invited', password);
  const content = btoa('{"title":"a private schema"}');
  await member.call('PUT', '/v1/resources/private', { json: { entry: 'name', files: { name: content } } });
  await member.call('PUT', '/v1/members/invited/password', { json: { currentPassword: password, password } });

  const lines = await linesOf(system.admin.audit.exportActions());
  expect(await verifyLines(lines)).toMatchObject({ channel: null });
  expect(await actions({ action: 'acceptInvitation' })).toMatchObject([{ result: { name: 'invited' } }]);
  for (const secret of [password, invitation, content, member.authorization!.replace('Bearer ', '')])
    expect(lines.join()).not.toContain(secret);
});

test("only so many of a stranger's calls get a record, and the rest are counted", async () => {
  const stranger = new HttpClient(system.url);
  for (let count = 0; count < 100; count++) await stranger.call('PUT', '/v1/policy');
  await system.admin.members.register({ name: 'next' });
  expect(await actions({ action: 'changePolicy' })).toHaveLength(60);
  expect((await actions({ action: 'registerMember' })).at(-1)).toMatchObject({ omittedBefore: 40 });
});

test('an action is on record though its gateway is killed before the outcome is', async () => {
  const scene = await startScene();
  const admin = await new HttpClient(scene.url).as('admin', password);
  const blocker = new pg.Client(scene.environment.QUAYSIDE_DATABASE_URL);
  await blocker.connect();
  await blocker.query('BEGIN; SELECT FROM registry FOR UPDATE');
  const registering = admin
    .call('POST', '/v1/members', { json: { name: 'interrupted' } })
    .catch(() => 'no answer');
  await eventually(async () =>
    expect(await scene.query('SELECT FROM audit_inbox WHERE open_until IS NOT NULL')).toHaveLength(1),
  );
  await scene.gateways[0].kill();
  await blocker.end();
  expect(await registering).toBe('no answer');

  await scene.query("UPDATE audit_inbox SET open_until = open_until - interval '1 minute'");
  const { audit } = await scene.connect('admin', (await scene.addGateway()).url);
  expect(await all(audit.actions({ action: 'registerMember' }))).toMatchObject([
    { member: 'admin', input: { name: 'interrupted' }, outcome: 'unknown' },
  ]);
}, 60_000);
