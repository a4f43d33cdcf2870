import { expect, test } from '@jest/globals';
import { HttpClient } from '../http/client.js';
import { scene } from '../sdk/scene.js';
import { password, useSystem } from '../support/system.js';
import { eventually } from '../support/waiting.js';

const system = useSystem();

test("a message that waits for its time counts against its sender's storage until it is cancelled", async () => {
  const { owner, channel } = await scene(system);
  await owner.extensions.enable(channel, 'scheduling');
  await system.admin.members.setQuotas(owner.member, { storageBytes: 1000 });
  const { id } = await owner.send(channel, 'x'.repeat(1000), { deliverAt: new Date(Date.now() + 3_600_000) });
  const http = await new HttpClient(system.url).as(owner.member, password);
  const sendMore = async () =>
    (await http.call('POST', `/v1/channels/${channel}/messages`, { body: 'more' })).json;
  await eventually(async () => expect(await sendMore()).toMatchObject({ code: 'storage_quota' }));
  await owner.withdraw(id);
  await eventually(async () => expect(await sendMore()).toMatchObject({ status: 'published' }));
});
