import type { Tour } from '../documented-client.js';

export async function tourExtensions({ call, params, scene: { sender: owner } }: Tour) {
  Object.assign(params, { channel: 'extended', name: 'sender' });
  await call(owner, 'listExtensions');
  await call(owner, 'createChannel', { name: 'extended' });
  params.extension = 'history';
  await call(owner, 'dryRunSettings', { channel: 'extended', settings: {} });
  for (const [noun, extension, settings] of [
    ['Channel', 'scheduling', {}],
    ['Member', 'process', { partOf: 'extended' }],
  ] as const) {
    params.extension = extension;
    await call(owner, `enable${noun}Extension`, settings);
    await call(owner, `order${noun}Extensions`, { names: [extension] });
    await call(owner, `dryRun${noun}`, { message: { body: 'A sample' } });
    for (const id of [`list${noun}Extensions`, `get${noun}Extension`, `disable${noun}Extension`])
      await call(owner, id);
  }
}
