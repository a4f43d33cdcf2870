import { expect } from '@jest/globals';
import type { Tour } from '../documented-client.js';

export async function tourOverview({ call, params, scene: { sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-overview', member: 'reader' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  await call(owner, 'send', undefined, { body: 'Where am I?' });

  const query = `channel=${params.channel}`;
  expect((await call(owner, 'findMessages', undefined, { query })).items).toHaveLength(1);
  expect((await call(owner, 'listFlows', undefined, { query })).items).toHaveLength(1);
  expect((await call(owner, 'getAttention')).backlogs.total).toBeGreaterThan(0);
  await call(owner, 'getRates');
  await call(owner, 'destroyChannel', undefined, { query: 'force=true' });
}
