import type { Tour } from '../documented-client.js';

export async function tourResources({ call, params, scene: { sender } }: Tour) {
  const { name } = params;
  Object.assign(params, { name: 'toured-schema', version: '1' });
  for (const type of ['object', 'array']) {
    const files = { 'schema.json': btoa(JSON.stringify({ type })) };
    await call(sender, 'saveResource', { entry: 'schema.json', files });
  }
  await call(sender, 'listResources');
  await call(sender, 'getResource');
  await call(sender, 'downloadResource');
  await call(sender, 'deleteResourceVersion');
  await call(sender, 'deleteResource');
  params.name = name;
}
