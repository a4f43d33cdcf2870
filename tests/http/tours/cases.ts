import type { Tour } from '../documented-client.js';

export async function tourCases({ call, params, scene: { sender: owner } }: Tour) {
  Object.assign(params, { channel: 'tour-of-cases', member: 'reader', correlationId: 'case-17' });
  await call(owner, 'createChannel', { name: params.channel });
  await call(owner, 'changeSubscription', {});
  const steps = { ask: { type: 'ask' }, answer: { type: 'answer', sender: 'reader', withinSeconds: 3600 } };
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/process`, {
    json: { steps, pattern: 'ask, answer' },
  });
  const headers = { 'quayside-type': 'ask', 'quayside-correlation-id': params.correlationId };
  await call(owner, 'send', undefined, { body: 'May I?', headers });
  for (const id of ['listCases', 'getCase']) await call(owner, id);
}
