import { generateKeyPairSync } from 'node:crypto';
import type { Tour } from '../documented-client.js';

export async function tourKeys({ call, params, scene: { admin, sender, reader } }: Tour) {
  Object.assign(params, { name: 'reader', member: 'reader', channel: 'tour-of-keys' });
  const key = generateKeyPairSync('x25519').publicKey.export({ format: 'jwk' });
  params.id = (await call(reader, 'registerKey', { key })).id;
  await call(reader, 'registerKey', { key, use: 'encryption' });

  await call(sender, 'createChannel', { name: params.channel });
  await call(sender, 'changeSubscription', {});
  await call(sender, 'getChannelKeys');

  await call(reader, 'retireKey', {});
  await call(admin, 'revokeKey', { reason: 'A laptop was lost' });
  for (const id of ['listKeys', 'getKey', 'getChannelKeys', 'destroyChannel']) await call(sender, id);
}
