import { expect } from '@jest/globals';
import { eventually } from '../../support/waiting.js';
import type { Tour } from '../documented-client.js';

export async function tourTracking({ call, params, scene: { sender: owner, reader } }: Tour) {
  Object.assign(params, { channel: 'tour-of-tracking', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/tracking`, { json: {} });
  const headers = { 'quayside-correlation-id': 'tour' };
  params.id = (await call(owner, 'send', undefined, { body: 'Please confirm', headers })).id;
  const condition = await call(owner, 'attachCondition', { expect: 'acknowledgement', withinSeconds: 600 });
  const { messages } = await call(reader, 'receive', { waitSeconds: 10 });
  await call(reader, 'acknowledge', { receipts: [messages[0].receipt] });
  await eventually(async () => expect((await call(owner, 'listConditions')).items[0].status).toBe('met'));

  await call(owner, 'getTimeline');
  const found = await call(owner, 'searchMessages', undefined, { query: 'correlationId=tour' });
  expect(found.items).toHaveLength(1);
  params.id = condition.id;
  await call(owner, 'getCondition');
  await call(owner, 'destroyChannel');
}
