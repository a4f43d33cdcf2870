import type { Tour } from '../documented-client.js';

export async function tourRouter({ call, params, scene: { sender: owner } }: Tour) {
  const control = 'tour-of-announcements';
  Object.assign(params, { channel: 'tour-of-routing' });
  for (const name of [params.channel, control]) await call(owner, 'createChannel', { name });
  await owner.call('PUT', `/v1/channels/${params.channel}/extensions/router`, {
    json: { control, services: { sender: {} } },
  });
  const routed = params.channel;
  params.channel = control;
  await call(owner, 'announce', { rules: [{ type: 'ask' }, { type: 'tell', when: 'message.size > 0' }] });
  params.channel = routed;
  const sent = await call(owner, 'send', undefined, { body: 'May I?', headers: { 'quayside-type': 'ask' } });
  params.id = sent.id;
  await call(owner, 'explainRouting', { type: 'ask' });
  for (const id of ['listRoutedServices', 'searchRoutings', 'listRouterDeadLetters', 'getRouterDeadLetter'])
    await call(owner, id);
  await call(owner, 'redriveRouterDeadLetters', { all: true });
  await call(owner, 'discardRouterDeadLetters', { all: true, reason: 'Nobody handles it' });
}
