import type { Tour } from '../documented-client.js';

export async function tourHistory({ call, params, scene: { reader, sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-history', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/history`);
  await call(owner, 'send', undefined, { body: 'kept' });
  for (const id of ['listHistory', 'startReplay', 'getReplay', 'stopReplay']) await call(reader, id);
}
