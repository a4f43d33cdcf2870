import { describe, expect, test } from '@jest/globals';
import { HttpClient } from '../http/client.js';
import { operationsOf, validFor } from '../http/faults.js';
import { useConnections } from '../sdk/scene.js';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';
import { allianceScene } from './alliance-scene.js';
import { takeOne, watch } from './watching.js';

const connect = useConnections();
const system = useSystem();

const actAs = (actingAs: string, member: string, url = system.url) =>
  connect({ url, member, password, actingAs });

async function actOverHttp(actingAs: string, name: string) {
  const { json } = await new HttpClient(system.url).call('POST', '/v1/sessions', {
    json: { name, password, actingAs },
  });
  return new HttpClient(system.url, `Bearer ${json.token}`);
}

async function writingScene() {
  const scene = await allianceScene(system);
  await scene.owner.subscriptions.set(scene.channel, scene.owner.member);
  await scene.owner.subscriptions.set(scene.channel, scene.alliance, { right: 'write' });
  return { ...scene, path: `/v1/channels/${scene.channel}/messages` };
}

describe('sending as one', () => {
  test('the alliance is the sender and the acting member is on the message, through both doors', async () => {
    const { owner, fire, police, channel, alliance, path } = await writingScene();
    await (await actAs(alliance, fire.member)).send(channel, 'by socket', { idempotencyKey: 'one' });
    const http = await actOverHttp(alliance, police.member);
    await http.call('POST', path, { body: 'by HTTP' });
    for (const actingMember of [fire.member, police.member])
      expect(await takeOne(owner, channel)).toMatchObject({ sender: alliance, marks: { actingMember } });
    expect((await http.call('GET', '/v1/sessions/current')).json).toMatchObject({
      name: alliance,
      actingMember: police.member,
    });
  });

  test('only a member that has joined can act as it', async () => {
    const { owner, fire, alliance } = await allianceScene(system);
    await fire.alliances.invite(alliance, owner.member);
    for (const name of [alliance, fire.member, 'nobody'])
      await expect(actAs(name, owner.member)).rejects.toMatchObject({ code: 'forbidden' });
  });

  test("leaving ends it at once, also on another gateway's socket and in the middle of an upload", async () => {
    const { owner, fire, police, channel, alliance, path } = await writingScene();
    const acting = await actAs(alliance, police.member, (await system.addGateway()).url);
    const http = await actOverHttp(alliance, police.member);
    const { socket, nextAnswer } = await http.openRaw();
    socket.write(http.head('POST', path, 'Content-Length: 4') + 'la');
    await acting.send(channel, 'before');

    await police.alliances.leave(alliance);
    await expect(acting.send(channel, 'after')).rejects.toMatchObject({ code: 'forbidden' });
    expect((await http.call('POST', path, { body: 'after' })).status).toBe(401);
    socket.write('te');
    expect((await nextAnswer().finally(() => socket.destroy())).status).toBe(401);

    await fire.alliances.invite(alliance, police.member);
    await police.alliances.join(alliance);
    expect((await http.call('POST', path, { body: 'with the old token' })).status).toBe(401);
    await (await actAs(alliance, fire.member)).send(channel, 'last');
    const read = await watch(owner, channel);
    await eventually(() => expect(read.texts()).toEqual(['before', 'last']));
  });

  test("the session ends with the member's password, and on logging out", async () => {
    const { fire, police, alliance } = await allianceScene(system);
    const sessions = [await actOverHttp(alliance, fire.member), await actOverHttp(alliance, police.member)];
    await fire.changePassword(password, 'another long password');
    expect((await sessions[1].call('DELETE', '/v1/sessions/current')).status).toBe(204);
    for (const session of sessions)
      expect((await session.call('GET', '/v1/sessions/current')).status).toBe(401);
  });

  test('it can ask for a right, and all allies hear the answer', async () => {
    const { owner, fire, police, channel, alliance } = await allianceScene(system);
    const request = await (await actAs(alliance, police.member)).subscriptions.ask(channel);
    await owner.requests.approve(request.id);
    await (await watch(fire)).untilNotices('request.decided', [{ member: alliance, status: 'approved' }]);
    expect(await owner.send(channel, 'news')).toMatchObject({ recipients: 2 });
  });

  test("an ally spends its own rate, not the alliance's", async () => {
    const { police, alliance, path } = await writingScene();
    await system.admin.members.setQuotas(police.member, { messagesPerSecond: 1 });
    const http = await actOverHttp(alliance, police.member);
    const refusal = async () => (await http.call('POST', path, { body: 'again' })).json.detail;
    await eventually(async () =>
      expect(await refusal()).toBe(`${police.member} may send 1 messages a second`),
    );
  });

  test('gives no power over the alliance, even to the administrator', async () => {
    const { fire, channel, alliance } = await writingScene();
    await fire.alliances.invite(alliance, 'admin');
    await system.admin.alliances.join(alliance);
    const http = await actOverHttp(alliance, 'admin');
    const changes = operationsOf((await http.call('GET', '/openapi.json')).json).filter(
      ({ method, path }) => method !== 'GET' && /^\/v1\/(alliances|members|channels$|resources)/.test(path),
    );
    const taken = [];
    for (const { method, path, operationId, requestBody } of changes) {
      const schema = requestBody?.content['application/json']?.schema;
      const target = path.replace('{channel}', channel).replace(/\{\w+\}/g, alliance);
      const { status } = await http.call(method, target, { json: schema && validFor(schema) });
      if (![400, 403, 415].includes(status)) taken.push(operationId);
    }
    expect(changes.length).toBeGreaterThan(10);
    expect(taken).toEqual(['sendToMember', 'requestOfMember', 'askOfMember']);
  });
});
